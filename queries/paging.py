"""Filters and cursors. A cursor is the sort key of the last row that the caller has."""

from collections.abc import Mapping, Sequence

from psycopg.rows import DictRow

from queries.reader import Reader
from schemas.api.base import Page, T

PAGE = 100
END = 2**63 - 1
HAS_WORDS = """NOT EXISTS (SELECT FROM unnest(%s::text[]) AS word
               WHERE strpos(words, word) = 0)"""


async def newest_first(
    reader: Reader, view: type[T], source: str, id: str, after: int | None
) -> Page[T]:
    """Returns a page by position. `source` is a table with a condition that takes `id`."""
    sql = f"SELECT * FROM views.{source} AND position < %s ORDER BY position DESC LIMIT {PAGE}"
    rows = await reader.rows(sql, id, after or END)
    return Page(items=[view(**row) for row in rows], next=next_cursor(rows, "position"))


def next_cursor(rows: Sequence[DictRow], key: str) -> str | None:
    return str(rows[-1][key]) if len(rows) == PAGE else None


def where(conditions: Mapping[str, object]) -> tuple[str, list[object]]:
    """Joins SQL conditions with AND. Each takes one value, and is left out if that is empty."""
    given = {sql: value for sql, value in conditions.items() if value}
    return " AND ".join(given) or "true", list(given.values())
