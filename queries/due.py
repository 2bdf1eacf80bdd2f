"""The Runs that something must be done for as time passes."""

from datetime import datetime

from queries.reader import Reader

READABLE = """NOT EXISTS (SELECT FROM views.streams AS s
    WHERE s.quarantined IS NOT NULL AND (s.kind, s.id) = ('run', runs.id))"""


async def waking(reader: Reader, now: datetime) -> list[str]:
    return await _ids(reader, "wakes_at <= %s", now)


async def watching(reader: Reader) -> list[str]:
    return await _ids(reader, "watching")


async def idle_since(reader: Reader, then: datetime) -> list[str]:
    return await _ids(reader, "idle_since <= %s", then)


async def _ids(reader: Reader, condition: str, *values: object) -> list[str]:
    sql = f"SELECT id FROM views.runs WHERE {condition} AND {READABLE} LIMIT 1000"
    return [row["id"] for row in await reader.rows(sql, *values)]
