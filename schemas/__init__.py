"""Contracts with the outside: stored events, API bodies, Flow files and host messages."""
