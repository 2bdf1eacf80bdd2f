"""Sends a batch's writes to PostgreSQL, in one transaction and few round trips."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from psycopg import AsyncConnection
from psycopg.rows import DictRow

from projections import discussion, timeline
from projections.change import Write

LOGS = {
    discussion.INSERT: "COPY views.discussion FROM STDIN",
    timeline.INSERT: "COPY views.timeline FROM STDIN",
}
"""Inserts into tables that no write reads or changes, so they may go ahead of the rest."""
COPIED_FROM = 200
"""With fewer writes, COPY's own round trips cost more than it saves."""


async def commit(
    connection: AsyncConnection[DictRow], writes: Sequence[Write], schema: str
) -> None:
    cursor = connection.cursor()

    async def send(writes: Iterable[Write]) -> None:
        for sql, group in groupby(writes, key=lambda write: write[0]):
            await cursor.executemany(in_schema(sql, schema), [_storable(row) for _, row in group])

    if len(writes) < COPIED_FROM:
        async with connection.pipeline(), connection.transaction():
            await send(writes)
        return
    async with connection.transaction():
        for insert, command in LOGS.items():
            async with cursor.copy(in_schema(command, schema)) as copy:
                for row in (row for sql, row in writes if sql == insert):
                    await copy.write_row(_storable(row))
        async with connection.pipeline():
            await send(write for write in writes if write[0] not in LOGS)


def in_schema(sql: str, schema: str) -> str:
    return sql.replace("views.", f"{schema}.")


def _storable(row: tuple[object, ...]) -> list[object]:
    """A text column takes no NUL, and one row that cannot be written would stop all pages."""
    return [each.replace("\0", "\u2400") if isinstance(each, str) else each for each in row]
