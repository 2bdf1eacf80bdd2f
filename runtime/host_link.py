"""The server's end of the link to the host: errands and queries out, reports in."""

import asyncio
import time
from functools import partial
from uuid import uuid4

import structlog

from commands.connection import shown_nowhere
from commands.ledger.writer import Ledger
from commands.run import errands, reports
from domain.refusals import Invalid, Refusal, Unavailable
from domain.values import Problem
from projections.progress import Progress
from runtime.bus import Bus, NobodyThere, Unreachable
from runtime.courier import Courier
from schemas.host.diff import DiffQuery
from schemas.host.orders import Receipt
from schemas.host.queries import Query, R, Reply, TurnQuery
from schemas.host.reports import Batch, Entry, Report
from schemas.mask import Mask

ORDER_SECONDS, QUERY_SECONDS, SLOW_QUERY_SECONDS = 3, 30, 900
AWAY_SECONDS, LOST_SECONDS = 2.5, 5
log = structlog.get_logger()


class HostLink:
    def __init__(self, bus: Bus, ledger: Ledger, transcripts: Progress) -> None:
        self._bus, self._ledger, self._transcripts = bus, ledger, transcripts
        self._id = uuid4().bytes
        self._courier = Courier(time.monotonic)
        self._tasks: set[asyncio.Task[None]] = set()
        self._heard_at = -AWAY_SECONDS
        self._last: Batch | None = None
        self._absent_since: float | None = None
        self.news = asyncio.Event()
        """Something may have become due."""

    @property
    def process(self) -> str | None:
        """The host that is reporting, if any is."""
        present = time.monotonic() - self._heard_at < AWAY_SECONDS
        return self._last.process if self._last and present else None

    @property
    def _is_lost(self) -> bool:
        since = self._absent_since
        return since is not None and time.monotonic() - since > LOST_SECONDS

    async def ask(self, query: Query | TurnQuery, result: type[R]) -> R:
        seconds = QUERY_SECONDS if isinstance(query, DiffQuery) else SLOW_QUERY_SECONDS
        call = asyncio.create_task(
            self._bus.call("host.queries", query.model_dump_json().encode(), seconds)
        )
        try:
            body = await self._unless_host_dies(call)
        except Unreachable as error:
            advice = f"The host does not answer ({error}). Run `signoff up`."
            raise Unavailable("host_unavailable", advice) from None
        finally:
            call.cancel()
        reply = Reply.model_validate_json(body)
        if reply.problem:
            raise Invalid(reply.problem.code, reply.problem.message)
        if isinstance(query, DiffQuery):  # An agent may have written a secret into the code.
            secrets = await self._ledger.execute(lambda tx: shown_nowhere(tx, query.project))
            reply = reply.but(result=Mask(secrets).json(reply.result)) if secrets else reply
        return result.model_validate(reply.result)

    async def receive(self, body: bytes) -> bytes:
        """If we die before replying, the host sends the batch again."""
        batch = Batch.model_validate_json(body)
        taken = await self._ledger.execute(
            partial(reports.receive, batch=batch, dropped=_log_dropped)
        )
        relieved = self._last and self._last.pressure_seconds and not batch.pressure_seconds
        if relieved or self.process != batch.process:
            self._courier.hurry()
            self.news.set()
        self._last, self._heard_at, self._absent_since = (
            batch.but(reports=()),
            time.monotonic(),
            None,
        )
        if any(isinstance(report, Entry) for _, report in batch.reports):
            self._transcripts.step()
        return taken.model_dump_json().encode()

    async def send_what_is_due(self) -> None:
        for errand in self._courier.take_due(await self._ledger.execute(errands.owed)):
            task = asyncio.create_task(self._carry(errand))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def watch_host(self) -> None:
        """A host that is slow is waited for. One that NATS says is not there is lost."""
        if self.process:
            return
        try:
            await self._bus.call("host.ping", self._id, 0.5)
            self._absent_since = None
        except NobodyThere:
            self._absent_since = self._absent_since or time.monotonic()
            if self._is_lost:
                await self._ledger.execute(reports.host_lost)
        except Unreachable:
            self._absent_since = None

    async def _unless_host_dies(self, call: asyncio.Task[bytes]) -> bytes:
        """NATS says nothing of a call whose host dies, and a query may be given many minutes."""
        asked = self.process
        while not (await asyncio.wait([call], timeout=0.5))[0]:
            asked = asked or self.process
            if self._is_lost or self.process not in (asked, None):
                raise Unreachable("it ended before it replied")
        return call.result()

    async def _carry(self, errand: errands.Errand) -> None:
        reply: Receipt | str = "it was not sent"
        try:
            if not (
                dispatch := await self._ledger.execute(partial(errands.dispatch, errand=errand))
            ):
                return
            try:
                order = dispatch.order.model_dump_json().encode()
                reply = Receipt.model_validate_json(
                    await self._bus.call("host.orders", order, ORDER_SECONDS)
                )
            except Unreachable as error:
                reply = str(error)
            if attempt := dispatch.attempt:
                report = partial(
                    errands.report_delivery, request_id=errand.request, attempt=attempt, reply=reply
                )
                await self._ledger.execute(report)
        except Refusal as refusal:
            log.warning("errand put off", run=errand.run, kind=errand.kind, code=refusal.code)
        finally:
            self._courier.came_back(errand, reply)


def _log_dropped(report: Report, problem: Problem) -> None:
    log.error("report refused", run=report.job.run, type=report.type, why=problem.message)
