"""Sends people's queued messages to the librarian's agent on a host, a few at a time."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from commands import librarian
from commands.ledger.writer import Ledger
from domain.fleet import Needs
from domain.refusals import Refusal
from domain.values import Problem
from projections.progress import Progress
from schemas.host.queries import EndTurn, Host, Nothing, TurnId, TurnReply

HOST_SECONDS = 0.25


@dataclass(frozen=True)
class Librarian:
    ledger: Ledger
    host: Host
    news: Progress
    """Advances whenever a conversation changes."""
    at_once: int
    seconds: float
    _needs: dict[TurnId, Needs] = field(default_factory=dict)

    async def run_turns(self) -> None:
        """Starts the turns at the front of the queue, and ends those that were stopped.

        If this process dies, the next leader finds the same turns at the front, and asks again.
        """
        running: dict[TurnId, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                seen = self.news.value
                due = (await self.ledger.execute(librarian.queue))[: self.at_once]
                for turn in running.keys() - due:
                    if running.pop(turn).cancel():  # The turn was stopped or erased.
                        self.news.step()
                        with suppress(Refusal):
                            needs = self._needs.pop(turn, Needs())
                            await self.host.ask(needs, EndTurn(turn=turn), Nothing)
                for turn in due:
                    if turn not in running and self.host.present:
                        running[turn] = group.create_task(self._run_turn(turn))
                await self.news.reach(seen + 1, HOST_SECONDS if len(running) < len(due) else None)

    async def _run_turn(self, turn: TurnId) -> None:
        try:
            query = await self.ledger.execute(lambda tx: librarian.begin(tx, turn, self.seconds))
            self.news.step()
            needs = self._needs[turn] = Needs(runners=(query.agent.config.name,))
            reply = await self.host.ask(needs, query, TurnReply)
        except Refusal as refusal:
            reply = TurnReply(problem=Problem.of(refusal))
        self._needs.pop(turn, None)
        await self.ledger.execute(lambda tx: librarian.finish(tx, turn, reply.text, reply.problem))
        self.news.step()
