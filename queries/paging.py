"""Cursors. A cursor is the sort key of the last row that the caller has."""

from collections.abc import Sequence

from psycopg.rows import DictRow

PAGE = 100
END = 2**63 - 1


def next_cursor(rows: Sequence[DictRow], key: str, limit: int = PAGE) -> str | None:
    return str(rows[-1][key]) if len(rows) == limit else None
