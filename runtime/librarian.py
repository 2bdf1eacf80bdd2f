"""Hands saved messages to the host, a few at a time."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from commands import librarian
from commands.ledger.writer import Ledger
from domain.fleet import Needs
from domain.refusals import Refusal
from domain.values import Problem
from projections.progress import Progress
from schemas.host.queries import EndTurn, Host, Nothing, Said, TurnId

HOST_SECONDS = 0.25


@dataclass(frozen=True)
class Librarian:
    ledger: Ledger
    host: Host
    news: Progress
    """Moves when any conversation changes."""
    at_once: int
    seconds: float
    _places: dict[TurnId, Needs] = field(default_factory=dict)

    async def attend(self) -> None:
        """If we die, the next server finds the same turns first in the queue, and asks again."""
        running: dict[TurnId, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                seen = self.news.value
                due = (await self.ledger.execute(librarian.queue))[: self.at_once]
                for turn in running.keys() - due:
                    if running.pop(turn).cancel():  # It was stopped or erased.
                        self.news.step()
                        with suppress(Refusal):
                            await self.host.ask(
                                self._places.pop(turn, Needs()), EndTurn(turn=turn), Nothing
                            )
                for turn in due:
                    if turn not in running and self.host.present:
                        running[turn] = group.create_task(self._take(turn))
                await self.news.reach(seen + 1, HOST_SECONDS if len(running) < len(due) else None)

    async def _take(self, turn: TurnId) -> None:
        try:
            query = await self.ledger.execute(lambda tx: librarian.begin(tx, turn, self.seconds))
            self.news.step()
            needs = self._places[turn] = Needs(runners=(query.agent.config.name,))
            said = await self.host.ask(needs, query, Said)
        except Refusal as refusal:
            said = Said(problem=Problem.of(refusal))
        self._places.pop(turn, None)
        await self.ledger.execute(lambda tx: librarian.finish(tx, turn, said.text, said.problem))
        self.news.step()
