"""A comparison of some Runs of one task."""
