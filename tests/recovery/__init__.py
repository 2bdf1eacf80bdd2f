"""Restarts, parking and host pressure, on real processes."""
