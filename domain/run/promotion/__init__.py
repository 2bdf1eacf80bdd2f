"""The way from a finished Flow to its target branch."""
