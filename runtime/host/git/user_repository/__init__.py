"""The user's own repository. Signoff reads it, and changes it only to promote a Run."""
