"""The handlers that move a Run, for people, for the host and for the clock."""
