"""One job's `network` requests. All connections to one host wait for the same answer."""

import asyncio
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import uuid4

from domain.action import Action
from domain.network import Decision
from domain.request.kinds.network import ALLOW
from domain.request.values import DENY
from domain.run.jobs.outcomes import Crashed, Outcome, Parked
from runtime.host.journal import Journal, Unsent
from runtime.host.network.relay import has_hung_up
from schemas.host.orders import Deliver, JobId
from schemas.host.reports import Asked

OPEN_MAX, RULE_SECONDS = 20, 2


@dataclass
class Request:
    id: str = field(default_factory=lambda: str(uuid4()))
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    decision: Decision = "unanswered"
    answer: str = ""
    """In words, for the agent."""
    held: set[socket.socket] = field(default_factory=set)
    is_untold: bool = False
    """A connection was refused or given up, so the program that made it may not know the answer."""


class NetworkRequests:
    def __init__(self, job: JobId, journal: Journal) -> None:
        self._job, self._journal = job, journal
        self._by_host: dict[str, Request] = {}

    @property
    def pending(self) -> list[str]:
        return [each.id for each in self._by_host.values() if each.decision == "unanswered"]

    @property
    def hosts_missed(self) -> list[str]:
        """The hosts that the job could not reach because their answer came late, or not yet."""
        return [
            host
            for host, each in self._by_host.items()
            if each.decision == "unanswered" or (each.decision == "allowed" and each.is_untold)
        ]

    @property
    def denials(self) -> dict[str, str]:
        return {host: r.answer for host, r in self._by_host.items() if r.decision == "denied"}

    def has_room_for(self, host: str) -> bool:
        return host in self._by_host or len(self.pending) < OPEN_MAX

    async def ask(self, host: str, client: socket.socket, seconds: float) -> Request:
        """Holds the client that long for the answer. The request stays open afterwards."""
        request = self._by_host.get(host) or self._open(host)
        if request.decision == "allowed":
            request.is_untold = False
        request.held.add(client)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(request.answered.wait(), seconds)
        finally:
            request.held.remove(client)
        request.is_untold |= request.decision == "unanswered"
        return request

    async def await_rules(self) -> None:
        """A mode or a list answers at once, which may still be later than a quick command's end."""
        with suppress(TimeoutError):
            async with asyncio.timeout(RULE_SECONDS):
                for request in list(self._by_host.values()):
                    await request.answered.wait()

    def deliver(self, answer: Deliver) -> None:
        """The proxy itself is who hears the answer, so it is acknowledged at once."""
        for request in self._by_host.values():
            if request.id == answer.request and self._journal.start_sending(request.id):
                request.decision = "denied" if answer.option == DENY.id else "allowed"
                request.answer = answer.text
                # For HTTPS, most programs hide what a proxy says when it refuses.
                request.is_untold |= request.decision == "denied" or all(
                    map(has_hung_up, request.held)
                )
                request.answered.set()
                self._journal.acknowledge(self._job, request.id)

    def take_untold(self) -> list[str]:
        untold = [each for each in self._by_host.values() if each.is_untold and each.answer]
        for each in untold:
            each.is_untold = False
        return [each.answer for each in untold]

    def close(self, outcome: Outcome) -> None:
        """The requests of a parked job stay open, and its next job has their answers."""
        is_parked = isinstance(outcome, Parked)
        ending: Unsent = "undelivered" if is_parked or isinstance(outcome, Crashed) else "withdrawn"
        for id in self.pending:
            self._journal.close_asks(self._job, ending, parked=is_parked, only=id)

    def _open(self, host: str) -> Request:
        request = self._by_host[host] = Request()
        self._journal.open_ask(
            Asked(
                job=self._job,
                request=request.id,
                kind="network",
                action=Action(kind="network", title=host),
                options=(ALLOW, DENY),
                tree=None,
            )
        )
        return request
