"""Checks, approvals and artifacts, and the tree that each is about."""
