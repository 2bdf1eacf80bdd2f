"""Installs and configures the agents that runners name, and signs them in."""
