"""One job's `network` requests, and the proxy's encoder for their answers.

All connections to one host wait for the same answer.
"""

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
from runtime.host.delivery import AgentRequest, Delivery
from runtime.host.journal import Journal, Unsent
from runtime.host.network.relay import has_hung_up
from schemas.host.orders import Deliver, JobId
from schemas.host.reports import Asked

OPEN_MAX, RULE_SECONDS = 20, 2


@dataclass
class ProxyRequest(AgentRequest):
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    held: set[socket.socket] = field(default_factory=set)
    """The connections that are waiting for the answer at this moment."""
    is_unread: bool = False
    """Set if a connection was refused or gave up, so its program may not know the answer."""

    @property
    def decision(self) -> Decision:
        if not self.answer:
            return "unanswered"
        return "denied" if self.answer.option == DENY.id else "allowed"

    @property
    def text(self) -> str:
        """The answer in words, for the agent."""
        return self.answer.text if self.answer else ""


class NetworkRequests:
    def __init__(self, job: JobId, journal: Journal) -> None:
        self._job, self._delivery = job, Delivery(job, journal, self._write_answer)
        self._by_host: dict[str, ProxyRequest] = {}

    @property
    def pending(self) -> list[str]:
        return list(self._delivery.unacknowledged)

    @property
    def hosts_missed(self) -> list[str]:
        """The hosts that the job could not reach, because their answer came late or not yet."""
        return [
            host
            for host, each in self._by_host.items()
            if each.decision == "unanswered" or (each.decision == "allowed" and each.is_unread)
        ]

    @property
    def denials(self) -> dict[str, str]:
        return {host: r.text for host, r in self._by_host.items() if r.decision == "denied"}

    def has_room_for(self, host: str) -> bool:
        return host in self._by_host or len(self.pending) < OPEN_MAX

    async def ask(self, host: str, client: socket.socket, seconds: float) -> ProxyRequest:
        """Asks about a host, and holds the client for up to `seconds`.

        The request then stays open.
        """
        request = self._by_host.get(host) or self._open(host)
        if request.decision == "allowed":
            request.is_unread = False
        request.held.add(client)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(request.answered.wait(), seconds)
        finally:
            request.held.remove(client)
        request.is_unread |= request.decision == "unanswered"
        return request

    async def await_rules(self) -> None:
        """Waits a moment for the answers that need no person.

        A mode or a list answers at once, which may still be later than a quick command's end.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(RULE_SECONDS):
                for request in list(self._by_host.values()):
                    await request.answered.wait()

    def deliver(self, answer: Deliver) -> None:
        self._delivery.deliver(answer)

    def take_unread(self) -> list[str]:
        """Returns the answers that the agent may have missed, so that a prompt can repeat them."""
        unread = [each for each in self._by_host.values() if each.is_unread and each.text]
        for each in unread:
            each.is_unread = False
        return [each.text for each in unread]

    def close(self, outcome: Outcome) -> None:
        """Closes the unanswered requests when the job ends.

        The requests of a parked job stay open on the server, and its next job gets their answers.
        """
        is_parked = isinstance(outcome, Parked)
        ending: Unsent = "undelivered" if is_parked or isinstance(outcome, Crashed) else "withdrawn"
        for id in self.pending:
            self._delivery.close(id, ending, parked=is_parked)

    def _open(self, host: str) -> ProxyRequest:
        request = self._by_host[host] = ProxyRequest(id := str(uuid4()))
        action, options = Action(kind="network", title=host), (ALLOW, DENY)
        asked = Asked(
            job=self._job, request=id, kind="network", action=action, options=options, tree=None
        )
        self._delivery.open(request, asked)
        return request

    def _write_answer(self, request: ProxyRequest, answer: Deliver) -> None:
        """Wakes the held connections. The proxy reads the answer itself, so it needs no fence."""
        # For HTTPS, most programs hide what a proxy says when it refuses.
        request.is_unread |= request.decision == "denied" or all(map(has_hung_up, request.held))
        request.answered.set()
        self._delivery.acknowledge(request.id)
