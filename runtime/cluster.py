"""Coordinates servers that share a database: elects a leader, and spreads each one's progress."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any
from uuid import uuid4

import nats.errors
import psycopg
import structlog
from nats.aio.msg import Msg

from domain.values import Value
from projections.progress import Progress, any_move
from queries.reader import Reader
from runtime.bus import Bus
from runtime.fleet.presence import Presence
from schemas.host.queries import HostStatus

LEAD = "SELECT pg_try_advisory_lock(hashtext('signoff leader'))"
TERM_SECONDS, RENEW_SECONDS, RETRY_SECONDS, BEAT_SECONDS = 6, 2, 0.2, 1
Roles = Callable[[], Coroutine[Any, Any, None]]
"""The work that only the leader does."""
log = structlog.get_logger()


class Heartbeat(Value):
    server: str
    committed: int
    steps: tuple[int, ...]
    projected: int | None
    """The position of the read models. Only the leader sets it."""
    hosts: dict[str, HostStatus]


class Cluster:
    def __init__(
        self, url: str, bus: Bus, reader: Reader, presence: Presence, *hints: Progress
    ) -> None:
        self._url, self._bus, self._reader, self._presence = url, bus, reader, presence
        self._hints, self._id = hints, uuid4().hex
        self._peers: dict[str, Heartbeat] = {}
        self._peers_met = Progress()
        self.leads = False
        self.led = asyncio.Event()
        """Set once the leader, which may be this server, has the read models ready."""

    @property
    def is_connected(self) -> bool:
        return self._bus.client.is_connected

    @property
    def _may_lead(self) -> bool:
        """A server that is cut off from NATS leaves the lead to the others."""
        return self.is_connected or not self._peers

    async def lead(self, roles: Roles) -> None:
        """Runs `roles` whenever this server holds the leader's advisory lock.

        PostgreSQL frees the lock when its holder dies or falls silent. For a moment two servers may
        then think that they lead, which is safe: the ledger, the projector and the relay each
        refuse a stale write.
        """
        while True:
            with suppress(psycopg.OperationalError, psycopg.InternalError, TimeoutError):
                connecting = psycopg.AsyncConnection.connect(
                    self._url, autocommit=True, connect_timeout=TERM_SECONDS
                )
                async with await connecting as connection:
                    await self._term(connection, roles)
            await asyncio.sleep(RETRY_SECONDS)

    async def _term(self, connection: psycopg.AsyncConnection[Any], roles: Roles) -> None:
        async def ask(sql: str) -> object:
            async with asyncio.timeout(TERM_SECONDS):
                return (await (await connection.execute(sql)).fetchall())[0][0]

        await ask(f"SELECT set_config('idle_session_timeout', '{TERM_SECONDS}s', false)")
        while not await ask(LEAD if self._may_lead else "SELECT false"):
            await asyncio.sleep(RETRY_SECONDS)
        log.info("leading")
        self.leads, acting = True, asyncio.create_task(roles())
        try:
            while self._may_lead and not (await asyncio.wait([acting], timeout=RENEW_SECONDS))[0]:
                await ask("SELECT 1")
        finally:
            self.leads = False
            acting.cancel()
            [result] = await asyncio.gather(acting, return_exceptions=True)
            log.info("no longer leading", why=repr(result))

    async def broadcast(self) -> None:
        """Publishes this server's progress, and listens to that of the others.

        A server with no peers publishes only on a timer, so that it pays nothing for each commit.
        """
        subject, reader = self._bus.subject("servers.news"), self._reader
        subscription = await self._bus.client.subscribe(subject, cb=self._receive)
        try:
            while True:
                watched = (reader.committed, reader.projected, *self._hints) if self._peers else ()
                seen = {each: each.value for each in (self._peers_met, *watched)}
                beat = Heartbeat(
                    server=self._id,
                    committed=reader.committed.value,
                    steps=tuple(each.steps for each in self._hints),
                    projected=reader.projected.value if self.leads and self.led.is_set() else None,
                    hosts=dict(self._presence.present) if self.leads else {},
                )
                if self.is_connected:
                    await self._bus.client.publish(subject, beat.model_dump_json().encode())
                await any_move(seen, BEAT_SECONDS if self._peers else TERM_SECONDS)
        finally:
            with suppress(nats.errors.Error):
                await subscription.unsubscribe()

    async def _receive(self, message: Msg) -> None:
        beat, reader = Heartbeat.model_validate_json(message.data), self._reader
        if beat.server == self._id:
            return
        last, self._peers[beat.server] = self._peers.get(beat.server), beat
        if not last:
            self._peers_met.step()
        reader.committed.rise_to(beat.committed)
        if beat.projected is not None and not self.leads:
            reader.projected.move_to(beat.projected)
            self._presence.hear(beat.hosts)
            self.led.set()
        for number, hint in enumerate(self._hints):
            if not last or last.steps[number] != beat.steps[number]:
                hint.move_to(hint.value + 1)
