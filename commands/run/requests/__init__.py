"""The requests of a Run: how its jobs raise them, and how people answer them."""
