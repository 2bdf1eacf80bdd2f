"""From a finished Flow to its target branch."""
