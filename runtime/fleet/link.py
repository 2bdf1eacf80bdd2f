"""The leader's end of the link to the hosts: errands out, reports in."""

import asyncio
import time
from functools import partial
from uuid import uuid4

import structlog
from prometheus_client import Histogram

from commands import fleet
from commands.ledger.transaction import Transaction
from commands.ledger.writer import CommitHook, Ledger
from commands.run.jobs import pending_orders, reports
from domain.fleet import LOCAL
from domain.refusals import Refusal
from domain.values import Problem
from projections.progress import Progress, any_move
from runtime.bus import Bus, Unreachable
from runtime.fleet.presence import Presence
from runtime.fleet.retry_schedule import RetrySchedule
from schemas.host.orders import LEASE_SECONDS, Lease, Receipt
from schemas.host.queries import Sign
from schemas.host.reports import Batch, Entry, Report, Taken

ORDER_SECONDS, TICK_SECONDS = 3, 0.5
LOST_SECONDS = LEASE_SECONDS
"""Of pings with no reply. By then, no order that is on its way has a lease left."""
DELAY = Histogram(
    "signoff_delivery_seconds",
    "From saving an answer to its acknowledgement",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60, 600),
)
log = structlog.get_logger()


class HostLink:
    """It lasts for one term as leader."""

    def __init__(self, bus: Bus, ledger: Ledger, presence: Presence, transcripts: Progress) -> None:
        self._bus, self._ledger, self._transcripts = bus, ledger, transcripts
        self._presence = presence
        self._id = uuid4().bytes
        self._courier = RetrySchedule(time.monotonic)
        self._tasks: set[asyncio.Task[None]] = set()
        self._last: dict[str, Batch] = {}
        self._absent_since: dict[str, float] = {}
        self._hurried = Progress()

    async def listen(self) -> None:
        await self._bus.serve_hosts("reports", self._receive)

    async def dispatch(self) -> None:
        """What is owed is found within each commit, so an answer and its attempt are one write.

        Any batch will do to look again, and the sweep makes two a second while there are jobs.
        """
        ledger, hurried = self._ledger, -1
        ledger.before_commit = self._board
        try:
            while True:
                seen = {each: each.value for each in (ledger.committed, self._hurried)}
                if ledger.is_behind or hurried != self._hurried.value:
                    hurried = self._hurried.value
                    await ledger.execute(lambda tx: None)
                await any_move(seen)
        finally:
            ledger.before_commit = None

    def _board(self) -> CommitHook[pending_orders.Round]:
        leases = {h: Lease(process=b.process, clock=b.clock) for h, b in self._last.items()}

        def set_out(found: pending_orders.Round) -> None:
            self._courier.set_out(*found)
            for errand, dispatch in found[1].items():
                task = asyncio.create_task(self._carry(errand, dispatch, leases))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

        return partial(pending_orders.dispatch_all, but=self._courier.held_back()), set_out

    async def watch(self) -> None:
        while True:
            expected = await self._ledger.peek(fleet.expected)
            quiet = expected - (self._last.keys() & self._presence.present.keys())
            pause = asyncio.sleep(TICK_SECONDS if quiet else 2 * TICK_SECONDS)
            await asyncio.gather(pause, *map(self._ping, quiet))

    async def _receive(self, host: str, body: bytes) -> bytes:
        """If we die before replying, the host sends the batch again."""

        def take(tx: Transaction) -> tuple[list[float], Taken]:
            return reports.delays(tx, batch), reports.receive(tx, batch, _log_dropped)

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
            self._courier.hurry()
            self._hurried.step()
        sign = Sign(process=batch.process, journal_bytes=batch.journal_bytes, limits=batch.limits)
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

    async def _carry(
        self,
        errand: pending_orders.PendingOrder,
        dispatch: pending_orders.Dispatch | Problem | None,
        leases: dict[str, Lease],
    ) -> None:
        reply: Receipt | str = "it was not sent"
        try:
            if isinstance(dispatch, Problem):
                raise Refusal(dispatch.code, dispatch.message)
            if not dispatch:
                return
            try:
                order = dispatch.order.but(lease=leases.get(dispatch.host)).model_dump_json()
                reply = Receipt.model_validate_json(
                    await self._bus.call(
                        f"host.{dispatch.host}.orders", order.encode(), ORDER_SECONDS
                    )
                )
            except Unreachable as error:
                reply = str(error)
            if attempt := dispatch.attempt:
                report = partial(
                    pending_orders.report_delivery,
                    request_id=errand.request,
                    attempt=attempt,
                    reply=reply,
                )
                await self._ledger.execute(report)
        except Refusal as refusal:
            log.warning("errand put off", run=errand.run, kind=errand.kind, code=refusal.code)
        finally:
            self._courier.came_back(errand, reply)


def _log_dropped(report: Report, problem: Problem) -> None:
    log.error("report refused", run=report.job.run, type=report.type, why=problem.message)
