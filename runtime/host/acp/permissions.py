"""One agent process's permission requests, and the only place where an answer is written to it.

ACP has no receipt for an answer, and JSON-RPC ids start again in each process: an old "allow",
sent to a new process, approves whatever that one happens to ask first. So a request's id is bound
to this process, and an answer is followed by a request that no agent knows. The pipe is ordered,
so the error that comes back proves that the agent has read past the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from domain.action import Action
from domain.request import Option
from domain.values import derived_id
from runtime.host.journal import Journal, Unsent
from schemas.host.orders import JobId
from schemas.host.reports import Acted, Asked

FENCE = "fence:"
OPEN_MAX = 100
CANCELLED = {"outcome": {"outcome": "cancelled"}}
Send = Callable[[list[dict[str, Any]]], None]


@dataclass
class Ask:
    rpc_id: int | str
    call: str
    title: str
    options: dict[str, Option]
    chosen: Option | None = None
    text: str = ""


class Permissions:
    def __init__(self, job: JobId, process: str, journal: Journal, send: Send) -> None:
        self._job, self._process, self._journal, self._send = job, process, journal, send
        self._count = 0
        self._unacknowledged: dict[str, Ask] = {}
        self._allowed_calls: dict[str, list[str]] = {}
        self.accepting = False
        """Only during a turn. A request that comes later is refused, and nobody is asked."""

    @property
    def is_waiting(self) -> bool:
        return any(not ask.chosen for ask in self._unacknowledged.values())

    def ask(
        self, rpc_id: int | str, call: str, action: Action, options: list[Option], tree: str | None
    ) -> None:
        self.withdraw(rpc_id, only_unsent=True)  # An id that is used again names the new request.
        if not self.accepting or len(self._unacknowledged) >= OPEN_MAX:
            self._send([{"id": rpc_id, "result": CANCELLED}])
            return
        self._count += 1
        id = derived_id(self._process, self._count, rpc_id)
        asked = Asked(job=self._job, request=id, action=action, options=tuple(options), tree=tree)
        self._journal.open_ask(asked)
        title = action.command or action.title
        self._unacknowledged[id] = Ask(rpc_id, call, title, {each.id: each for each in options})

    def deliver(self, request: str, option: str, text: str) -> Ask | None:
        """If we die after the compare-and-set, the outcome is unknown; it is never sent again."""
        ask = self._unacknowledged.get(request)
        if not ask or option not in ask.options or not self._journal.start_sending(request):
            return None
        ask.chosen, ask.text = ask.options[option], text
        if ask.chosen.allows:
            self._allowed_calls.setdefault(ask.call, []).append(request)
        answer = {
            "id": ask.rpc_id,
            "result": {"outcome": {"outcome": "selected", "optionId": option}},
        }
        self._send([answer, {"id": FENCE + request, "method": "_signoff/fence", "params": {}}])
        return ask

    def fenced(self, request: str) -> None:
        if (ask := self._unacknowledged.get(request)) and ask.chosen:
            self._journal.acknowledge(self._job, request)
            del self._unacknowledged[request]

    def call_ended(self, call: str, status: str) -> None:
        """For an agent that ignores fences, finishing the allowed call is the acknowledgement."""
        requests = self._allowed_calls.pop(call, [])
        for request in requests:
            if status == "completed" and len(requests) == 1:
                self.fenced(request)
            self._journal.report(Acted(job=self._job, request=request, status=status))

    def withdraw(self, rpc_id: object, *, only_unsent: bool = False) -> None:
        for id, ask in list(self._unacknowledged.items()):
            if ask.rpc_id == rpc_id and not (only_unsent and ask.chosen):
                self._journal.close_asks(self._job, "withdrawn", only=id)
                del self._unacknowledged[id]
                if not (ask.chosen or only_unsent):
                    self._send([{"id": ask.rpc_id, "result": CANCELLED}])

    def close(self, unsent: Unsent, *, parked: bool = False) -> list[dict[str, Any]]:
        """Acknowledges nothing. Gives the replies that the agent is still waiting for."""
        self.accepting = False
        self._journal.close_asks(self._job, unsent, parked=parked)
        waiting = [ask.rpc_id for ask in self._unacknowledged.values() if not ask.chosen]
        self._unacknowledged.clear()
        self._allowed_calls.clear()  # After a cancel, one agent calls "completed" what never ran.
        return [{"id": rpc_id, "result": CANCELLED} for rpc_id in waiting]
