"""Exports and statements: what can be checked with no server. docs/audit-format.md says how."""
