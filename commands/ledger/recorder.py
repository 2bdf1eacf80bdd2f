"""Connects `eventsourcing` to PostgreSQL, and writes events together with other rows."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from eventsourcing.persistence import InterfaceError, OperationalError, StoredEvent
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore, PostgresFactory
from eventsourcing.utils import retry
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row

SETTINGS = {
    **{f"POSTGRES_{key}": "" for key in ("DBNAME", "HOST", "USER", "PASSWORD")},  # From the URL.
    "POSTGRES_POOL_SIZE": "1",
    "POSTGRES_MAX_OVERFLOW": "1",
    "POSTGRES_IDLE_IN_TRANSACTION_SESSION_TIMEOUT": "6",  # Frees the locks of a frozen server.
    "ORIGINATOR_ID_TYPE": "text",
}
INSERT = """INSERT INTO events (originator_id, originator_version, topic, state)
    SELECT * FROM unnest(%b::text[], %b::bigint[], %b::text[], %b::bytea[])
    RETURNING notification_id"""
"""Takes one binary array for each column, which costs less CPU than the library's rows in text."""


def connect(url: str, timeout: int) -> PostgresFactory:
    """Returns the library's factory, with a pool that waits `timeout` seconds for a connection."""
    factory = PostgresFactory(SETTINGS | {"POSTGRES_CONNECT_TIMEOUT": str(timeout)})
    pool = factory.datastore.pool
    pool.kwargs = {"row_factory": dict_row, **conninfo_to_dict(url)}
    pool.reconnect_timeout = timeout  # Reconnect on the next use, not after a long back-off.
    return factory


class Recorder(PostgresApplicationRecorder):
    """The library's recorder for the `events` table, with a write that also takes other rows."""

    def __init__(self, datastore: PostgresDatastore) -> None:
        super().__init__(datastore, events_table_name="events")

    @retry((InterfaceError, OperationalError), max_attempts=10, wait=0.2)
    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> list[int]:
        """Commits `kwargs["statements"]` and the events together. Returns the events' positions.

        The table lock makes the order of positions the order of commits. Without it, a reader
        could pass a position whose event commits later, and never see that event.

        The write is repeated if the connection fails. If only the reply was lost, the repeat
        collides with the first write and raises `IntegrityError`.
        """
        rows = [(e.originator_id, e.originator_version, e.topic, e.state) for e in stored_events]
        with self.datastore.transaction(commit=True) as cursor:
            with cursor.connection.pipeline() as pipeline:
                for sql, group in groupby(kwargs["statements"], key=lambda each: each[0]):
                    if len(batch := [values for _, values in group]) == 1:
                        cursor.execute(sql, batch[0], prepare=True)
                    else:
                        cursor.executemany(sql, batch)  # Less CPU for each row, but a round trip.
                if rows:
                    cursor.execute("LOCK TABLE events IN EXCLUSIVE MODE")
                    cursor.execute(INSERT, [list(column) for column in zip(*rows, strict=True)])
                # This raises the first error. Just leaving the block might raise "pipeline
                # aborted" in its place, and a lost race would then look like an outage.
                pipeline.sync()
            return [row["notification_id"] for row in cursor.fetchall()] if rows else []

    def query(self, sql: str, *values: object, **named: object) -> list[DictRow]:
        """Runs one statement, outside any transaction, and returns its rows.

        After PostgreSQL restarts, each pooled connection fails once and is then replaced.
        """
        for _ in range(self.datastore.pool.max_size):
            with suppress(OperationalError), self.datastore.cursor() as cursor:
                return cursor.execute(sql, named or values).fetchall()
        with self.datastore.cursor() as cursor:
            return cursor.execute(sql, named or values).fetchall()
