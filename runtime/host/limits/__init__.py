"""Holds each Run to its share of the machine's memory, processes and disk."""
