"""Access to the read models that never passes old data as fresh."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, cast

from cachetools import LRUCache
from psycopg import OperationalError
from psycopg.rows import DictRow
from psycopg_pool import PoolTimeout

from domain.flow.graph import Flow
from domain.refusals import Refusal, Unavailable, no_such
from domain.values import Digest, S, Stream
from projections.progress import Progress
from projections.projector import Pool
from projections.writing import in_schema
from schemas.flow.package import unpack

PATIENCE_SECONDS = 2.0


@dataclass
class Reader:
    pool: Pool
    committed: Progress
    projected: Progress
    schema: str = "views"
    catching_up: bool = False
    _blobs: LRUCache[Digest, bytes] = field(default_factory=lambda: LRUCache(64))
    _states: LRUCache[str, tuple[str, Any]] = field(default_factory=lambda: LRUCache(400))
    _results: dict[tuple[str, str], list[DictRow]] | None = None

    async def catch_up(self) -> bool:
        """Waits until the read models show every commit, and returns False if that takes too long.

        After one such failure it waits only briefly, so that pages stay quick meanwhile.
        """
        patience = 0.2 if self.catching_up else PATIENCE_SECONDS
        fresh = await self.projected.reach(self.committed.value, patience)
        self.catching_up = not fresh
        return fresh

    def for_one_page(self) -> "Reader":
        """Returns a reader that remembers each query's rows, and so runs none twice."""
        return replace(self, _results={})

    async def rows(self, sql: str, *values: object) -> list[DictRow]:
        if self._results is None:
            return await self._query(sql, values)
        if (query := (sql, repr(values))) not in self._results:
            self._results[query] = await self._query(sql, values)
        return self._results[query]

    async def ids(self, sql: str, *values: object) -> list[str]:
        """Returns the `id` column of the query's rows."""
        return [row["id"] for row in await self.rows(sql, *values)]

    async def _query(self, sql: str, values: tuple[object, ...]) -> list[DictRow]:
        """Runs a query, with retries: after PostgreSQL restarts, each connection fails once."""
        stale, sql = self.pool.max_size, in_schema(sql, self.schema)
        while True:
            try:
                async with self.pool.connection() as connection:
                    return await (await connection.execute(sql, values)).fetchall()
            except OperationalError as error:
                if isinstance(error, PoolTimeout) or not stale:
                    raise
                stale -= 1

    async def states(self, stream: Stream[S], ids: Iterable[str]) -> dict[str, S]:
        """Returns folded states in the order of `ids`. A quarantined one is its last readable."""
        if not (ids := list(ids)):
            return {}
        sql = "SELECT id, state FROM views.streams WHERE kind = %s AND id = ANY(%s)"
        found = {row["id"]: row["state"] for row in await self.rows(sql, stream.name, ids)}
        return {id: self._decode(stream, id, found[id]) for id in ids if found.get(id)}

    async def state(self, stream: Stream[S], id: str) -> S:
        sql = "SELECT state, quarantined FROM views.streams WHERE kind = %s AND id = %s"
        for row in await self.rows(sql, stream.name, id):
            if row["quarantined"]:
                advice = f"This {stream.name} is quarantined. {row['quarantined']}"
                raise Refusal("quarantined", advice)
            return self._decode(stream, id, row["state"])
        if self.catching_up:
            raise Unavailable("catching_up", "The pages are behind the ledger. Try again shortly.")
        raise no_such(stream.name, id)

    async def state_or(self, stream: Stream[S], id: str, empty: S) -> S:
        """Returns the state of a stream, or `empty` if the stream has no readable event yet."""
        return (await self.states(stream, [id])).get(id, empty)

    def _decode(self, stream: Stream[S], id: str, text: str) -> S:
        """Parses a folded state, unless its text is the same as when it was last parsed."""
        known = self._states.get(source := f"{stream.name}/{id}")
        if not known or known[0] != text:
            known = self._states[source] = text, stream.json.validate_json(text)
        return cast(S, known[1])

    async def flow(self, revision: Digest) -> Flow:
        return unpack(await self.blob(revision)).flow

    async def text(self, name: Digest | None) -> str:
        return (await self.blob(name)).decode(errors="replace") if name else ""

    async def json(self, name: Digest | None) -> Any:
        return json.loads(await self.blob(name)) if name else None

    async def blob(self, name: Digest) -> bytes:
        if (body := self._blobs.get(name)) is None:
            [row] = await self.rows("SELECT body FROM blobs WHERE digest = %s", name)
            if len(body := bytes(row["body"])) < 100_000:
                self._blobs[name] = body
        return body
