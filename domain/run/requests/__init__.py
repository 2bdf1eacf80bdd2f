"""The requests that a Run has open: its own questions to people, and its agent's."""
