"""Routes notices to channels, and sends the messages that are due.

Each channel has a task of its own, so a dead one holds up no other. All state is in the ledger, and
the notifier sleeps until the ledger moves or a message is due.
"""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from commands.ledger.writer import Ledger
from commands.notification import channels, messages
from domain.notification import Notifications
from domain.refusals import Refusal, Unavailable
from domain.values import Problem
from queries.notification import notices_after
from queries.reader import Reader
from runtime.notification.sending import send

PAUSE_SECONDS = 0.2
"""The shortest time between two passes, however busy the ledger is."""


@dataclass(frozen=True)
class Notifier:
    ledger: Ledger
    reader: Reader
    url: str

    async def notify(self) -> None:
        projected = self.reader.projected
        busy: dict[str, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                seen = projected.value
                busy = {name: task for name, task in busy.items() if not task.done()}
                state, now, waits = await self._route(), datetime.now(UTC), []
                for name, channel in state.channels.items():
                    if name in busy or not (due := channel.due(now)):
                        continue
                    if due <= now:
                        busy[name] = group.create_task(self._serve(name))
                    else:
                        waits.append((due - now).total_seconds())
                moved = group.create_task(projected.reach(seen + 1, min(waits, default=None)))
                await asyncio.wait([moved, *busy.values()], return_when=asyncio.FIRST_COMPLETED)
                moved.cancel()
                await asyncio.sleep(PAUSE_SECONDS)

    async def _route(self) -> Notifications:
        while True:
            state = await self.ledger.execute(channels.current)
            position = state.position
            if position is None or not (notices := await notices_after(self.reader, position)):
                return state
            await self.ledger.execute(partial(messages.route, notices=notices))

    async def _serve(self, name: str) -> None:
        execute = self.ledger.execute
        if not (id := await execute(partial(messages.begin, name=name))):
            return
        try:
            message, sealed = await execute(
                lambda tx: (messages.compose(tx, name, id, self.url), channels.sealed(tx, name))
            )
            if not message:
                return
            problem = await send(sealed, message)
        except Unavailable:
            raise
        except Refusal as refusal:
            problem = Problem.of(refusal)
        await execute(partial(messages.report, name=name, id=id, problem=problem))
