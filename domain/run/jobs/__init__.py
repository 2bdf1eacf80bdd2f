"""The work that a Run orders from its host, one job at a time."""
