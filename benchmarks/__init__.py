"""Measurements of the real product."""
