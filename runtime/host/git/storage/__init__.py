"""Signoff's bare repositories: a mirror for each project and a store for each Run."""
