"""A verifier that follows docs/audit-format.md, and imports nothing of Signoff."""
