"""The librarian's turns: a conversation like a Run's, in an empty folder and with no journal."""

import asyncio
import sqlite3
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from cachetools import TTLCache
from pydantic import TypeAdapter

from domain.run.jobs.outcomes import Crashed, Failed, Finished, RunnerUnavailable
from domain.values import Problem
from runtime.bus import Bus, Unreachable
from runtime.host.context import HostContext
from runtime.host.journal import Journal
from runtime.host.sandbox.sandbox import SandboxSpec
from runtime.host.tools.calls import SERVER
from runtime.host.tools.server import ToolServer, Write
from runtime.host.work.agent import run_agent
from runtime.host.work.worker import Worker
from schemas.assistant import TOOLS
from schemas.host.orders import Deliver, JobId, Prompt
from schemas.host.queries import TOOL_CALLS, Converse, EndTurn, Nothing, Said, ToolMessage, TurnId
from schemas.host.reports import Asked, Report

TOOL_SECONDS, RETRY_SECONDS, KEPT_SECONDS, OPEN_MAX = 30, 0.25, 3600, 20
REPORT: TypeAdapter[Report] = TypeAdapter(Report)
DENIAL = "The librarian has only Signoff's tools."
NO_DENIAL = "The agent asked for a permission, and offered no way to deny it. Pick another runner."


class Turns:
    def __init__(self, bus: Bus, context: HostContext) -> None:
        self._bus, self._context = bus, context
        self._begun: TTLCache[TurnId, asyncio.Task[Said]] = TTLCache(1000, KEPT_SECONDS)

    async def answer(self, query: Converse | EndTurn) -> Said | Nothing:
        """A server that has restarted asks again, and joins the turn that it began."""
        if isinstance(query, EndTurn):
            if begun := self._begun.pop(query.turn, None):
                begun.cancel()
                await asyncio.wait([begun])
            return Nothing()
        if query.turn not in self._begun:
            self._begun[query.turn] = asyncio.create_task(self._converse(query))
        await asyncio.wait([begun := self._begun[query.turn]])
        return Said() if begun.cancelled() else begun.result()

    async def _converse(self, query: Converse) -> Said:
        loop, context = asyncio.get_running_loop(), self._context
        agent = await context.ready(query.agent.but(config=query.agent.config.but(writable=())))
        await context.sandbox.check()
        with (
            tempfile.TemporaryDirectory(
                dir=context.sandbox.temp, ignore_cleanup_errors=True
            ) as own,
            closing(sqlite3.connect(":memory:")) as db,
        ):

            def wake(urgent: bool) -> None:
                loop.call_soon(lambda: _decide(worker))

            job = JobId(project="", run=f"librarian-{query.turn.id}", number=0)
            journal = Journal(db, "", wake, make_room=lambda: None)
            worker = Worker(job, journal, context, lambda: asyncio.sleep(0, 0.0))
            (cwd := Path(own, "empty")).mkdir()
            spec = SandboxSpec(cwd=cwd, writable=[cwd])
            spec = context.agent_spec(spec, agent, Path(own, "home"))
            prompt = Prompt(agent=agent, text=query.text, answer_only=True)
            tools = partial(RelayedTools, partial(self._relay, query.turn, worker))
            limit = loop.call_later(query.seconds, worker.end, "stop")
            try:
                ended = await run_agent(worker, spec, prompt, None, tools)
            finally:
                limit.cancel()
                worker.conversation = None
        if isinstance(ended.outcome, Crashed | Failed | RunnerUnavailable):
            return Said(text=ended.log, problem=ended.outcome.problem)
        if isinstance(ended.outcome, Finished):
            return Said(text=ended.log)
        advice = f"The librarian did not finish in {query.seconds:g} s. Ask for less at a time."
        return Said(text=ended.log, problem=Problem(code="turn_timeout", message=advice))

    async def _relay(self, turn: TurnId, worker: Worker, line: bytes) -> bytes:
        """Safe to repeat: tools only read or propose, and the same proposal is kept once."""
        text = worker.mask.text(line.decode(errors="replace"))
        body = ToolMessage(turn=turn, text=text).model_dump_json().encode()
        subject = f"from.{self._bus.host}.{TOOL_CALLS}"
        while worker.conversation:
            try:
                return await self._bus.call(subject, body, TOOL_SECONDS)
            except Unreachable:
                await asyncio.sleep(RETRY_SECONDS)
        return b""


class RelayedTools(ToolServer):
    """In place of a Run's tools: each message on the socket goes to the server's MCP."""

    def __init__(self, relay: Callable[[bytes], Awaitable[bytes]], *usual: Any) -> None:
        super().__init__(*usual)
        self._relay = relay
        self._open: set[asyncio.Task[None]] = set()
        self._room = asyncio.Semaphore(OPEN_MAX)

    def owns(self, mcp_tool: tuple[str, str] | None) -> bool:
        return mcp_tool in [(SERVER, name) for name in TOOLS]

    def hear(self, line: bytes, write: Write) -> None:
        async def pass_on() -> None:
            async with self._room:
                if reply := await self._relay(line):
                    write(reply + b"\n")

        self._open.add(task := asyncio.create_task(pass_on()))
        task.add_done_callback(self._open.discard)


def _decide(worker: Worker) -> None:
    """Allows Signoff's tools, and denies all else. No person is asked."""
    while (conversation := worker.conversation) and (rows := worker.journal.pending()):
        worker.journal.committed(rows[-1][0])
        for _, body in rows:
            if isinstance(asked := REPORT.validate_json(body), Asked):
                kinds = ("allow_once",) * asked.is_own + ("reject_once", "reject_always")
                fitting = (each.id for kind in kinds for each in asked.options if each.kind == kind)
                if (option := next(fitting, None)) is None:
                    problem = Problem(code="cannot_deny", message=NO_DENIAL)
                    conversation.broke(Failed(problem=problem))
                    return worker.end("stop")
                text = "" if asked.is_own else DENIAL
                answer = Deliver(job=asked.job, request=asked.request, option=option, text=text)
                conversation.deliver(answer)
    return None
