"""Runs that work for another Run."""
