"""One agent process's permission requests and elicitations. Only this writes an answer to it.

ACP has no receipt for an answer, and JSON-RPC ids start again in each process: an old "allow",
sent to a new process, approves whatever that one happens to ask first. So a request's id is bound
to this process, and an answer is followed by a request that no agent knows. The pipe is ordered,
so the error that comes back proves that the agent has read past the answer.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from domain.request.values import Option
from domain.values import derived_id
from runtime.host.acp import elicitation
from runtime.host.journal import Journal, Unsent
from schemas.host.orders import Deliver, JobId
from schemas.host.reports import Acted, Asked

FENCE = "fence:"
OPEN_MAX = 100
CANCELLED = {"permission": {"outcome": {"outcome": "cancelled"}}, "question": {"action": "cancel"}}
Send = Callable[[list[dict[str, Any]]], None]


@dataclass
class Ask:
    rpc_id: int | str
    kind: str
    call: str
    title: str
    options: dict[str, Option]
    chosen: Option | None = None
    text: str = ""

    @property
    def cancelled(self) -> dict[str, Any]:
        return {"id": self.rpc_id, "result": CANCELLED[self.kind]}


class Permissions:
    def __init__(self, job: JobId, process: str, journal: Journal, send: Send) -> None:
        self._job, self._process, self._journal, self._send = job, process, journal, send
        self._count = 0
        self._unacknowledged: dict[str, Ask] = {}
        self._allowed_calls: dict[str, list[str]] = {}
        self._carried: set[str] = set()
        self.accepting = False
        """Only during a turn. A request that comes later is refused, and nobody is asked."""

    @property
    def is_waiting(self) -> bool:
        return any(not ask.chosen for ask in self._unacknowledged.values())

    def ask(self, rpc_id: int | str, call: str, **details: Any) -> None:
        """`details` are those of the report that opens the request."""
        self.withdraw(rpc_id, only_unsent=True)  # An id that is used again names the new request.
        self._count += 1
        id = derived_id(self._process, self._count, rpc_id)
        asked = Asked(job=self._job, request=id, **details)
        title, options = (
            asked.action.command or asked.action.title,
            {o.id: o for o in asked.options},
        )
        ask = Ask(rpc_id, asked.kind, call, title, options)
        if not self.accepting or len(self._unacknowledged) >= OPEN_MAX:
            self._send([ask.cancelled])
            return
        self._journal.open_ask(asked)
        self._unacknowledged[id] = ask

    def carry(self, requests: Iterable[str]) -> None:
        """Their answers are in the prompt that was just written."""
        self._carried = set(requests)
        self._send([_fence(id) for id in self._carried])

    def deliver(self, answer: Deliver) -> Ask | None:
        """If we die after the compare-and-set, the outcome is unknown; it is never sent again."""
        request, option, text = answer.request, answer.option, answer.text
        ask = self._unacknowledged.get(request)
        if not ask or option not in ask.options or not self._journal.start_sending(request):
            return None
        ask.chosen, ask.text = ask.options[option], text
        if ask.chosen.allows:
            self._allowed_calls.setdefault(ask.call, []).append(request)
        selected = {"outcome": {"outcome": "selected", "optionId": option}}
        result = selected if ask.kind == "permission" else elicitation.result(answer)
        self._send([{"id": ask.rpc_id, "result": result}, _fence(request)])
        return ask

    def fenced(self, request: str) -> None:
        if request in self._carried:
            self._carried.remove(request)
            self._journal.acknowledge(self._job, request, was_carried=True)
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
                    self._send([ask.cancelled])

    def close(
        self, unsent: Unsent, *, parked: bool = False, but: Collection[str] = ()
    ) -> list[dict[str, Any]]:
        """Acknowledges nothing. Gives the replies that the agent is still waiting for."""
        self.accepting = False
        self._journal.close_asks(self._job, unsent, parked=parked, but=but)
        waiting = [ask.cancelled for ask in self._unacknowledged.values() if not ask.chosen]
        self._unacknowledged.clear()
        self._allowed_calls.clear()  # After a cancel, one agent calls "completed" what never ran.
        self._carried.clear()
        return waiting


def _fence(request: str) -> dict[str, Any]:
    return {"id": FENCE + request, "method": "_signoff/fence", "params": {}}
