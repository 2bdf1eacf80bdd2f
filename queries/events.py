"""The ledger's events in order of position. Positions have gaps where a write was rolled back."""

from projections.projector import Recorded
from queries.reader import Reader


async def events_after(reader: Reader, position: int, limit: int = 500) -> list[Recorded]:
    sql = """SELECT notification_id, originator_id, state FROM events
             WHERE notification_id > %s ORDER BY notification_id LIMIT %s"""
    return [Recorded(*row.values()) for row in await reader.rows(sql, position, limit)]
