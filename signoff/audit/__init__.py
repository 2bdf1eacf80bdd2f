"""Verifies exports and signed statements, and turns an export into a report, with no server."""
