"""Takes the server's orders. An order may be lost, repeated or late; a job runs at most once."""

from collections.abc import Callable
from typing import Protocol, assert_never

from domain.run.events import EndReason
from domain.run.jobs.outcomes import Parked, Stopped
from runtime.host.journal import Journal
from schemas.host.orders import Deliver, End, JobId, Order, Perform, Receipt
from schemas.host.reports import Ended


class Workers(Protocol):
    def start(self, order: Perform) -> None: ...

    def end(self, job: JobId, reason: EndReason) -> None: ...

    def deliver(self, answer: Deliver) -> bool:
        """Says whether the job is still there."""


class OrderHandler:
    def __init__(self, journal: Journal, workers: Workers, is_pressed: Callable[[], bool]) -> None:
        self._journal, self._workers, self._is_pressed = journal, workers, is_pressed

    def take(self, order: Order) -> Receipt:
        """A receipt is only a hint for the sender's back-off. Facts travel as reports."""
        if order.epoch != self._journal.epoch:
            return Receipt(status="wrong_epoch")
        body, known = order.body, self._journal.knows(order.body.job)
        match body:
            case Perform():
                if not known and self._is_pressed():
                    return Receipt(status="backpressure")
                if not known:
                    self._journal.begin(body.job)
                    self._workers.start(body)
            case End():
                if known:
                    self._workers.end(body.job, body.reason)
                else:  # It overtook the job's own order, which must now never start.
                    self._journal.begin(body.job)
                    outcome = Parked() if body.reason == "park" else Stopped()
                    self._journal.end(Ended(job=body.job, outcome=outcome))
            case Deliver():
                if not self._workers.deliver(body):
                    return Receipt(status="agent_gone")
                if self._is_pressed():
                    return Receipt(status="backpressure")
            case _:
                assert_never(body)
        return Receipt(status="taken")
