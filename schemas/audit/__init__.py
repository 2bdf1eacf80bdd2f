"""Exports and statements, which can be verified with no server (see docs/audit-format.md)."""
