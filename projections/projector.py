"""Folds each batch of events, passes the changes to every projection, and commits their rows.

The position is committed with the rows, so after a crash the projector goes on from there.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from cachetools import LRUCache
from psycopg import AsyncConnection
from psycopg.rows import DictRow
from psycopg_pool import AsyncConnectionPool

import projections
from domain.streams import STREAMS
from domain.values import digest
from projections.change import Change, Projection
from projections.folding import folding_version
from projections.progress import Progress
from projections.writing import Statement, Table, Write, commit, in_schema
from schemas.envelope import Head, Unreadable, as_json, fold

Connection = AsyncConnection[DictRow]
Pool = AsyncConnectionPool[Connection]

_MODULES = (import_module(m.name) for m in iter_modules(projections.__path__, "projections."))
PROJECTIONS: list[Projection] = [each for each in _MODULES if hasattr(each, "writes")]
"""Every module of this package that has a `writes` function."""
TABLES = """
    CREATE TABLE views.position (shape text NOT NULL, position bigint NOT NULL);
    CREATE TABLE views.streams (
        kind text, id text COLLATE "C", version bigint NOT NULL, hash text NOT NULL, state text,
        quarantined text, PRIMARY KEY (kind, id)
    );
    CREATE INDEX ON views.streams (id) WHERE quarantined IS NOT NULL;
"""
FOLDED = Table("streams", ("kind", "id"))
"""Each stream's folded state. The projector resumes from it, and detail pages read it."""
DROP = "DROP SCHEMA IF EXISTS {0} CASCADE"
MOVE_ON = "UPDATE views.position SET position = CASE position WHEN %s THEN %s::bigint END"
"""Fails on NOT NULL if a commit that we gave up waiting for has gone through after all."""


async def without_jit(connection: Connection) -> None:
    """Sets up a pooled connection. Compiling the board's query would cost more than it saves."""
    await connection.execute("SET jit = off")


@dataclass(frozen=True)
class Recorded:
    """An event's stored bytes, with its position in the ledger and its stream, like `run/<id>`."""

    position: int
    source: str
    stored: bytes


@dataclass(frozen=True)
class _Folded:
    head: Head[Any]
    quarantined: str | None = None


class Projector:
    """Keeps the read models in `views`, or in another schema for a rebuild or a replay."""

    def __init__(self, pool: Pool, schema: str = "views") -> None:
        self.progress = Progress()
        self.turn = asyncio.Lock()
        """Held during each batch, and by a rebuild that needs the position to stand still."""
        self._pool, self._schema = pool, schema
        self._cache: LRUCache[str, _Folded] = LRUCache(2000)

    async def start(self) -> None:
        """Resumes from the stored position, or from nothing if the stored shape is another."""
        async with self.turn:
            self._cache.clear()
            async with self._pool.connection() as connection:
                found = await connection.execute("SELECT WHERE to_regclass('views.position') > 0")
                sql = "SELECT position FROM views.position WHERE shape = %s"
                row = found.rowcount and await (await connection.execute(sql, [shape()])).fetchone()
            self.progress.move_to(row["position"] if row else 0)
            if not row:
                await self.create()

    async def create(self) -> None:
        tables = TABLES + "".join(each.TABLES for each in PROJECTIONS)
        if self._schema != "pg_temp":
            tables = f"{DROP}; CREATE SCHEMA {{0}};".format(self._schema) + tables
        async with self._pool.connection() as connection, connection.transaction():
            await connection.execute(in_schema(tables, self._schema))
            sql = in_schema("INSERT INTO views.position VALUES (%s, 0)", self._schema)
            await connection.execute(sql, [shape()])

    async def adopt(self, other: "Projector") -> None:
        """Swaps the two projectors' schemas. Renaming locks no table, so no read waits for it."""
        assert other.progress.value == self.progress.value
        ours, theirs = self._schema, other._schema
        async with self._pool.connection() as connection, connection.transaction():
            for old, new in ((ours, "swapped"), (theirs, ours), ("swapped", theirs)):
                await connection.execute(f"ALTER SCHEMA {old} RENAME TO {new}")
        self._cache.clear()

    async def drop(self) -> None:
        async with self._pool.connection() as connection:
            await connection.execute(DROP.format(self._schema))

    async def apply(self, batch: Sequence[Recorded]) -> None:
        """Projects a batch in one transaction. If this fails, call `start` before the next."""
        async with self.turn, self._pool.connection() as connection:
            streams = await self._load(connection, {each.source for each in batch})
            changes = fold_batch(streams, batch)
            writes = [w for each in PROJECTIONS for change in changes for w in each.writes(change)]
            writes += (_folded_row(*each) for each in streams.items())
            writes.append(Statement(MOVE_ON, (self.progress.value, batch[-1].position)))
            await commit(connection, writes, self._schema)
            self._cache.update(streams)
            self.progress.move_to(batch[-1].position)

    async def _load(self, connection: Connection, sources: set[str]) -> dict[str, _Folded]:
        streams = {source: self._cache[source] for source in sources if source in self._cache}
        if missing := [source.partition("/") for source in sources - streams.keys()]:
            sql = """SELECT * FROM views.streams
                     WHERE (kind, id) IN (SELECT * FROM unnest(%s::text[], %s::text[]))"""
            keys = [[kind for kind, _, _ in missing], [id for _, _, id in missing]]
            async for row in await connection.execute(in_schema(sql, self._schema), keys):
                state = row["state"] and STREAMS[row["kind"]].json.validate_json(row["state"])
                head = Head(state, row["version"], row["hash"])
                streams[f"{row['kind']}/{row['id']}"] = _Folded(head, row["quarantined"])
        return streams


def fold_batch(streams: dict[str, _Folded], batch: Sequence[Recorded]) -> list[Change]:
    """Folds the events into `streams`, and returns a change for each that could be read."""
    changes, last = [], {}
    for recorded in batch:
        if change := _fold(streams, recorded):
            changes.append(change)
            last[recorded.source] = change
    for change in last.values():
        change.is_last = True
    return changes


def _fold(streams: dict[str, _Folded], recorded: Recorded) -> Change | None:
    kind, _, id = recorded.source.partition("/")
    if not (stream := STREAMS.get(kind)):
        return None
    before = streams.get(recorded.source) or _Folded(Head(stream.empty))
    if before.quarantined:
        return None
    try:
        head, envelope, event = fold(stream, before.head, recorded.stored)
    except Unreadable as error:
        streams[recorded.source] = _Folded(before.head, str(error))
        return None
    streams[recorded.source] = _Folded(head)
    return Change(recorded.position, id, envelope, event, before.head.state, head.state)


def _folded_row(source: str, folded: _Folded) -> Write:
    (kind, _, id), head = source.partition("/"), folded.head
    state = {"state": head.state and as_json(source, head), "quarantined": folded.quarantined}
    return FOLDED.row(kind=kind, id=id, version=head.version, hash=head.hash, **state)


def shape() -> str:
    """Identifies what the read models hold: the projections' tables and versions, and the fold.

    When any of them changes, all are rebuilt. A projection needs every stream folded from its first
    event, so rebuilding it alone would save little.
    """
    parts = [folding_version(), TABLES, *((each.VERSION, each.TABLES) for each in PROJECTIONS)]
    return digest(repr(parts).encode())
