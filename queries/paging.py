"""Filters and cursors. A cursor is the sort key of the last row that the caller has."""

from collections.abc import Mapping, Sequence

from psycopg.rows import DictRow

PAGE = 100
END = 2**63 - 1
HAS_WORDS = """NOT EXISTS (SELECT FROM unnest(%s::text[]) AS word
               WHERE strpos(words, word) = 0)"""


def next_cursor(rows: Sequence[DictRow], key: str, limit: int = PAGE) -> str | None:
    return str(rows[-1][key]) if len(rows) == limit else None


def where(conditions: Mapping[str, object]) -> tuple[str, list[object]]:
    """Joins SQL conditions with AND. Each takes one value, and is left out if that is empty."""
    given = {sql: value for sql, value in conditions.items() if value}
    return " AND ".join(given) or "true", list(given.values())
