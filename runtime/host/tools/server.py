"""The MCP server for one agent process, and the MCP encoder for answers.

A request outlives the call that opened it, since agents give up on a tool long before a person
answers. The answer goes to whichever call for the same thing is waiting, followed by a ping as its
fence. If the turn ends first, the agent is parked, and its next prompt has the answer.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import ValidationError

from domain.action import Action
from domain.request.kinds.elevation import GRANT
from domain.values import derived_id
from runtime.host.acp.messages import METHOD_NOT_FOUND, Message, encode
from runtime.host.delivery import AgentRequest, Delivery
from runtime.host.journal import Journal
from runtime.host.tools.calls import SERVER, TOOLS, Delegation, RequestElevation, is_own, listing
from schemas.host.orders import Deliver, JobId
from schemas.host.reports import Acted, Asked
from schemas.mask import STAND_IN, Mask

VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
OPEN_MAX = 20
PURPOSE = "Ask the person in charge a question (ask_human), or for a secret (request_secret)."
"""This is all that Codex's model sees of the tools, until it looks them up."""
DELEGATING = " Delegate to child agents (run_delegate, run_plan, run_collect, run_cancel)."
UNANSWERED = (
    "Nobody has answered yet, and the request stays open. Do not guess. End your turn now: you "
    "will be called again with the answer."
)
RUNNING = "It was granted, and is still running. Make this same call again to wait for its output."
Write = Callable[[bytes], None]


class ToolEffects(Protocol):
    """What the tools do outside this process."""

    @property
    def can_elevate(self) -> bool: ...

    def elevate(self, command: str, done: Callable[[str, str], None]) -> None:
        """Starts a command with privileges, and later calls `done` with its status and output."""

    def write_secret(self, name: str, secret: str) -> None: ...

    def expand_paths(self, text: str) -> str:
        """Returns the text with the real path of the secrets' folder in it."""


@dataclass(frozen=True)
class Caller:
    """One tool call, with the connection on which it waits."""

    write: Write
    id: int | str | None
    since: float = field(default=0, compare=False)


@dataclass
class McpRequest(AgentRequest):
    action: Action
    caller: Caller | None = None
    """The tool call that is waiting for the answer at this moment."""
    saved: Deliver | None = None
    """The first answer to arrive. It is kept until a call waits for it."""
    result: str | None = None
    written_to: Caller | None = None
    """The call to which the result was written. Only its connection can acknowledge it."""

    def accepts(self, answer: Deliver) -> bool:
        return bool(self.caller)


class ToolServer:
    def __init__(
        self,
        job: JobId,
        process: str,
        journal: Journal,
        mask: Mask,
        effects: ToolEffects,
        stored: tuple[str, ...],
        clock: Callable[[], float],
    ) -> None:
        self._job, self._process, self._journal, self._mask = job, process, journal, mask
        self._effects, self._stored, self._clock = effects, stored, clock
        self._count = 0
        self._delivery = Delivery(job, journal, self._write_answer)
        self.pending = self._delivery.unacknowledged
        self.accepting = self.delegates = False
        self.on_result: Callable[[], None] = lambda: None

    @property
    def is_waiting(self) -> bool:
        return self.is_running or any(each.caller for each in self.pending.values())

    @property
    def is_running(self) -> bool:
        """Whether a granted command is still running."""
        return any(each.answer and each.result is None for each in self.pending.values())

    def owns(self, mcp_tool: tuple[str, str] | None) -> bool:
        return is_own(mcp_tool)

    def receive(self, line: bytes, write: Write) -> None:
        """Handles one MCP message from the connection that `write` writes to."""
        try:
            message = Message.model_validate(self._mask.json(json.loads(line)))
        except (ValueError, RecursionError):
            return
        caller, params = Caller(write, message.id, self._clock()), message.params or {}
        if message.method is None:
            self._fenced(str(message.id), write)
        elif message.method == "notifications/cancelled":
            self._cancelled(Caller(write, params.get("requestId")))
        elif message.method == "tools/call" and message.id is not None:
            self._called(caller, params)
        elif message.id is not None:
            _send(caller, self._reply(message.method, params))

    def deliver(self, answer: Deliver) -> None:
        """Delivers an answer now if a call is waiting, and otherwise when the agent calls again."""
        if (pending := self.pending.get(answer.request)) and not pending.answer:
            pending.saved = pending.saved or answer
            self._delivery.deliver(pending.saved)

    def disconnected(self, write: Write) -> None:
        for pending in self.pending.values():
            if pending.caller and pending.caller.write == write:
                pending.caller = None

    def release_calls(self, before: float) -> None:
        """Ends the calls that began before this time, so that their agent does not time out."""
        for pending in self.pending.values():
            if pending.caller and pending.caller.since < before:
                _send_text(pending.caller, RUNNING if pending.answer else UNANSWERED)
                pending.caller = None

    def take_unread(self) -> dict[str, str]:
        """Returns the results that no fence has confirmed, by request, for a prompt to carry."""
        unread = [each for each in self.pending.values() if each.result is not None]
        for each in unread:
            del self.pending[each.id]
        return {each.id: f"You asked: {each.action.title}\n{each.result}" for each in unread}

    def _reply(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        match method:
            case "initialize":
                wish = params.get("protocolVersion")
                result = {"protocolVersion": wish if wish in VERSIONS else VERSIONS[-1]}
                about = {
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": SERVER, "version": "1"},
                    "instructions": PURPOSE + DELEGATING * self.delegates,
                }
                return {"result": result | about}
            case "ping":
                return {"result": {}}
            case "tools/list":
                offered = (
                    t
                    for t in TOOLS.values()
                    if t is not RequestElevation or self._effects.can_elevate
                    if self.delegates or not issubclass(t, Delegation)
                )
                return {"result": {"tools": [listing(tool, self._stored) for tool in offered]}}
        return METHOD_NOT_FOUND

    def _called(self, caller: Caller, params: dict[str, Any]) -> None:
        """Handles a tool call. It joins an open request for the same action, or else opens one."""
        tool = TOOLS.get(str(params.get("name")))
        if tool is RequestElevation and not self._effects.can_elevate:
            return _send_text(
                caller, "This host's operator has not enabled elevation.", failed=True
            )
        if not tool or not self.accepting or len(self.pending) >= OPEN_MAX:
            return _send_text(
                caller, "There is no such tool, or it cannot be used now.", failed=True
            )
        try:
            details = tool.model_validate(params.get("arguments") or {}).asked()
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10])
            return _send_text(caller, "; ".join(faults), failed=True)
        if tool is RequestElevation and STAND_IN in details["action"].title:
            advice = "An admin must read the command as it would run, so it cannot hold a secret."
            return _send_text(caller, advice, failed=True)
        same = (p for p in self.pending.values() if p.action == details["action"])
        if not (pending := next((p for p in same if not (p.caller or p.written_to)), None)):
            self._count += 1
            id = derived_id(self._process, "tool", self._count)
            pending = McpRequest(id, details["action"])
            self._delivery.open(pending, Asked(job=self._job, request=id, tree=None, **details))
        pending.caller = caller
        if pending.saved and not pending.answer:
            return self.deliver(pending.saved)
        return _write_result(pending)

    def _write_answer(self, pending: McpRequest, answer: Deliver) -> None:
        """Encodes an answer for MCP. A granted command runs first, and its output is the result."""

        def done(status: str, output: str) -> None:
            self._journal.report(Acted(job=self._job, request=pending.id, status=status))
            pending.result = f"It ran, and ended with {status}.\n{output}"
            _write_result(pending)
            self.on_result()

        action = pending.action
        if action.kind == "elevation" and answer.option == GRANT.id:
            self._effects.elevate(action.title, done)
            return
        if answer.secret:
            self._mask.add(action.title, answer.secret)
            self._effects.write_secret(action.title, answer.secret)
        pending.result = self._effects.expand_paths(answer.text)
        _write_result(pending)

    def _fenced(self, request: str, write: Write) -> None:
        """Acknowledges an answer, if the ping's reply comes from the connection that got it."""
        pending = self.pending.get(request)
        if pending and pending.written_to and pending.written_to.write == write:
            self._delivery.acknowledge(request)

    def _cancelled(self, call: Caller) -> None:
        """Handles the agent's cancellation of a call.

        A cancellation that crossed the result voids its fence, since the agent has thrown it away.
        """
        for pending in self.pending.values():
            if pending.caller == call:
                pending.caller = None
            if pending.written_to == call:
                pending.written_to = None


def _write_result(pending: McpRequest) -> None:
    """Writes a result and its fence, once there is both a result and a call that waits for it."""
    if (caller := pending.caller) and pending.result is not None:
        pending.caller, pending.written_to = None, caller
        _send_text(caller, pending.result)
        caller.write(encode({"id": pending.id, "method": "ping"}))


def _send_text(caller: Caller, text: str, *, failed: bool = False) -> None:
    _send(caller, {"result": {"content": [{"type": "text", "text": text}], "isError": failed}})


def _send(caller: Caller, message: dict[str, Any]) -> None:
    caller.write(encode({"id": caller.id} | message))
