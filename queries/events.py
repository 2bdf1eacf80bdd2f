"""The ledger's events in order of position. Positions have gaps where a write was rolled back."""

from projections.projector import Recorded
from queries.paging import END
from queries.reader import Reader

BATCH = 500


async def events_after(reader: Reader, position: int, *, until: int = END) -> list[Recorded]:
    """Returns the next batch of events. `until` is the last position that it may include."""
    sql = """SELECT notification_id, originator_id, state FROM events
             WHERE notification_id > %s AND notification_id <= %s ORDER BY 1 LIMIT %s"""
    return [Recorded(*row.values()) for row in await reader.rows(sql, position, until, BATCH)]
