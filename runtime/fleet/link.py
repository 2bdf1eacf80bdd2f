"""The leader's end of the link to the hosts: orders and answers go out, and reports come in."""

import asyncio
import time
from functools import partial
from typing import Any
from uuid import uuid4

import structlog
from prometheus_client import Histogram

from commands import delivery, fleet
from commands.ledger.transaction import Transaction
from commands.ledger.writer import CommitHook, Ledger
from commands.run.jobs import reports
from commands.run.jobs.pending_orders import Dispatch
from domain.fleet import LOCAL
from domain.refusals import Refusal
from domain.values import Problem
from projections.progress import Progress, any_move
from runtime.bus import Bus, Unreachable
from runtime.delivery import DeliveryService
from runtime.fleet.outbox import JobDispatcher, Outbox
from runtime.fleet.presence import Presence
from runtime.fleet.retry_schedule import Item
from schemas.host.orders import LEASE_SECONDS, Lease, Receipt
from schemas.host.queries import HostStatus
from schemas.host.reports import Batch, Entry, Report, Taken

ORDER_SECONDS, TICK_SECONDS = 3, 0.5
LOST_SECONDS = LEASE_SECONDS
"""How long a host may ignore pings. By then, no order that is on its way has a lease left."""
DELAY = Histogram(
    "signoff_delivery_seconds",
    "From saving an answer to its acknowledgement",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 600),
)
log = structlog.get_logger()


class HostLink:
    """A link lasts for one term as leader."""

    def __init__(self, bus: Bus, ledger: Ledger, presence: Presence, transcripts: Progress) -> None:
        self._bus, self._ledger, self._transcripts = bus, ledger, transcripts
        self._presence = presence
        self._id = uuid4().bytes
        self._outboxes: list[Outbox[Any]] = [
            JobDispatcher(time.monotonic),
            DeliveryService(time.monotonic),
        ]
        self._tasks: set[asyncio.Task[None]] = set()
        self._last: dict[str, Batch] = {}
        self._absent_since: dict[str, float] = {}
        self._hurried = Progress()

    async def listen(self) -> None:
        await self._bus.serve_hosts("reports", self._receive)

    async def dispatch(self) -> None:
        """Lets the outboxes look for what is pending within each commit.

        So an answer and its first attempt are one write. A retry that has come due is found by any
        later commit, and the sweep makes two a second while there are jobs.
        """
        ledger, hurried = self._ledger, -1
        ledger.before_commit = self._hooks
        try:
            while True:
                seen = {each: each.value for each in (ledger.committed, self._hurried)}
                if ledger.is_behind or hurried != self._hurried.value:
                    hurried = self._hurried.value
                    await ledger.execute(lambda tx: None)
                await any_move(seen)
        finally:
            ledger.before_commit = list

    def _hooks(self) -> list[CommitHook]:
        leases = {h: Lease(process=b.process, clock=b.clock) for h, b in self._last.items()}

        def send(outbox: Outbox[Item], item: Item, dispatch: Dispatch | Problem) -> None:
            task = asyncio.create_task(self._send(outbox, item, dispatch, leases))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        return [outbox.hook(partial(send, outbox)) for outbox in self._outboxes]

    async def watch(self) -> None:
        """Pings the hosts that have fallen silent, and records their loss when none replies."""
        while True:
            expected = await self._ledger.peek(fleet.expected)
            quiet = expected - (self._last.keys() & self._presence.present.keys())
            pause = asyncio.sleep(TICK_SECONDS if quiet else 2 * TICK_SECONDS)
            await asyncio.gather(pause, *map(self._ping, quiet))

    async def _receive(self, host: str, body: bytes) -> bytes:
        """Records a host's batch of reports.

        If the server dies before it replies, the host sends it again.
        """

        def take(tx: Transaction) -> tuple[list[float], Taken]:
            return delivery.delays(tx, batch), reports.receive(tx, batch, _log_dropped)

        batch = Batch.model_validate_json(body).but(host=host)
        rival = self._presence.present.get(host)
        if rival and rival.process != batch.process and host != LOCAL:  # A lock guards that one.
            raise Refusal("host_twice", "Another process reports as this host.")
        delays, taken = await self._ledger.execute(take)
        for each in delays:
            DELAY.observe(each)
        last, self._last[host] = self._last.get(host), batch.but(reports=())
        is_back = not (last and last.process == batch.process and host in self._presence.present)
        if is_back or (last and last.pressure_seconds and not batch.pressure_seconds):
            for outbox in self._outboxes:
                outbox.schedule.hurry()
            self._hurried.step()
        sign = HostStatus(
            process=batch.process, journal_bytes=batch.journal_bytes, limits=batch.limits
        )
        self._presence.hear({host: sign})
        self._absent_since.pop(host, None)
        if any(isinstance(report, Entry) for _, report in batch.reports):
            self._transcripts.step()
        return taken.model_dump_json().encode()

    async def _ping(self, host: str) -> None:
        try:
            await self._bus.call(f"host.{host}.ping", self._id, TICK_SECONDS)
        except Unreachable:
            if self._bus.client.is_connected:
                since = self._absent_since.setdefault(host, time.monotonic())
                if time.monotonic() - since > LOST_SECONDS:
                    await self._ledger.execute(partial(fleet.lose, name=host))
                return
        self._absent_since.pop(host, None)

    async def _send(
        self, outbox: Outbox[Item], item: Item, sent: Dispatch | Problem, leases: dict[str, Lease]
    ) -> None:
        reply: Receipt | str = "it was not sent"
        try:
            if isinstance(sent, Problem):
                raise Refusal(sent.code, sent.message)
            order = sent.order.but(lease=leases.get(sent.host)).model_dump_json().encode()
            try:
                answer = await self._bus.call(f"host.{sent.host}.orders", order, ORDER_SECONDS)
                reply = Receipt.model_validate_json(answer)
            except Unreachable as error:
                reply = str(error)
            if handler := outbox.on_reply(item, sent, reply):
                await self._ledger.execute(handler)
        except Refusal as refusal:
            log.warning("order put off", order=str(item), code=refusal.code)
        finally:
            outbox.schedule.came_back(item, reply)


def _log_dropped(report: Report, problem: Problem) -> None:
    log.error("report refused", run=report.job.run, type=report.type, why=problem.message)
