"""The writer: runs handlers one at a time on one thread, and commits them in batches.

A batch is all the commands that queued during the previous commit (group commit), so there is no
timer, and a lone command does not wait.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, TypeVar
from uuid import uuid4

import orjson
import structlog
from eventsourcing.persistence import InterfaceError, OperationalError

from commands.ledger import turns
from commands.ledger.side_tables import SAVE_RECEIPT
from commands.ledger.store import Store
from commands.ledger.transaction import Limits, Transaction
from commands.run.reactions import run_command
from domain.refusals import Invalid, Unavailable
from domain.values import SYSTEM, Actor
from projections.progress import Progress
from schemas.envelope import Cause

T = TypeVar("T")
CommitHook = Callable[[Transaction], Callable[[], None]]
"""A handler that runs last in a batch. What it returns is called once the batch is durable."""
BATCH_MAX = 256
QUEUE_MAX = 10_000


@dataclass(frozen=True)
class Once:
    """A caller's idempotency key. The handler's result must be plain JSON."""

    key: str
    fingerprint: str


@dataclass
class _Command:
    handler: Callable[[Transaction], Any]
    actor: Actor
    once: Once | None
    done: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class Ledger:
    """The entry to the write side: `execute` runs a command, and `peek` only reads."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self.id = store.id
        self.committed = Progress(store.seen.position)
        self._store, self._written = store, store.seen.position
        self._limits = limits
        self._queue: list[_Command] = []
        self._thread = ThreadPoolExecutor(1, "ledger")
        self._writing: asyncio.Task[None] | None = None
        self.before_commit: Callable[[], list[CommitHook]] = list
        """Returns the hooks for the next batch."""

    @property
    def is_behind(self) -> bool:
        """True if another server is known to have committed since this one's last batch."""
        return self.committed.value > self._written

    async def execute(
        self, handler: Callable[[Transaction], T], actor: Actor = SYSTEM, once: Once | None = None
    ) -> T:
        """Runs a handler, and returns its result once all that it saw and appended is durable."""
        if len(self._queue) >= QUEUE_MAX:
            raise Unavailable("ledger_busy", "Signoff is overloaded. Try again shortly.")
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Command(handler, actor, once, done))
        if not self._writing or self._writing.done():
            self._writing = asyncio.create_task(self._write())
        return await done

    async def peek(self, handler: Callable[[Transaction], T], actor: Actor = SYSTEM) -> T:
        """Runs a handler that only reads, on the ledger as of `committed` or later.

        Unlike `execute`, this does not ask the database whether another server has written since.
        """

        def read() -> T:
            self._store.catch_up_to(self.committed.value)
            return handler(Transaction(self._store, _cause(actor), self._limits))

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, read)
        except (OperationalError, InterfaceError):
            raise _unavailable() from None

    async def require_holding(self, position: int, stored: bytes) -> None:
        """Stops all writing for good if the database has lost this committed event."""
        hash = sha256(stored).digest()
        await self.peek(lambda _: turns.require_event(self._store.recorder, position, hash))

    async def _write(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            batch, self._queue = self._queue[:BATCH_MAX], self._queue[BATCH_MAX:]
            hooks = [_Command(h, SYSTEM, None, loop.create_future()) for h in self.before_commit()]
            position = await loop.run_in_executor(self._thread, self._commit, batch + hooks)
            for hook in hooks:
                if not hook.error:
                    hook.result()
                elif not isinstance(hook.error, Unavailable):
                    structlog.get_logger().error("commit hook failed", exc_info=hook.error)
            if position:
                self._written = position
                self.committed.rise_to(position)
            for command in batch:
                if command.done.cancelled():
                    continue
                if command.error:
                    command.done.set_exception(command.error)
                else:
                    command.done.set_result(command.result)

    def _commit(self, commands: list[_Command]) -> int | None:
        """Sets each command's result or error. Returns the new position, unless it failed."""

        def decide() -> Transaction:
            batch = Transaction(self._store, _cause(SYSTEM), self._limits)
            for command in commands:
                self._decide(batch, command)
            return batch

        failure: Exception
        try:
            self._store.catch_up_to(self.committed.value)
            self._store.commit(decide)
            return self._store.seen.position
        except (OperationalError, InterfaceError):
            failure = _unavailable()
        except Exception as error:
            if len(commands) > 1:  # Commit each alone, so that only the faulty one fails.
                return max(self._commit([command]) or 0 for command in commands)
            failure = error
        for command in commands:
            command.error = failure
        return None

    def _decide(self, batch: Transaction, command: _Command) -> None:
        try:
            command.error = None
            command.result = batch.nested(lambda tx: self._run(tx, command), _cause(command.actor))
        except (OperationalError, InterfaceError):
            raise
        except Exception as error:
            command.error = error

    def _run(self, tx: Transaction, command: _Command) -> Any:
        if not (once := command.once):
            return run_command(tx, command.handler)
        key = f"{command.actor.id}/{once.key}"
        if receipt := self._store.side_tables.receipt(key):
            if receipt["fingerprint"] != once.fingerprint:
                raise Invalid("idempotency_key_reused", "That key was used for a different call.")
            return receipt["result"]
        result = run_command(tx, command.handler)
        values = (key, once.fingerprint, orjson.dumps(result).decode())
        tx.statements.append((SAVE_RECEIPT, values))
        return result


def _unavailable() -> Unavailable:
    return Unavailable("database_unavailable", "PostgreSQL does not answer. Run `signoff up`.")


def _cause(actor: Actor) -> Cause:
    return Cause(id=str(uuid4()), actor=actor, time=datetime.now(UTC))
