"""The event store: an `eventsourcing` Application on PostgreSQL."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any
from uuid import uuid4

from cachetools import LRUCache
from eventsourcing.application import Application
from eventsourcing.persistence import InfrastructureFactory, IntegrityError
from eventsourcing.utils import Environment

from commands.ledger import snapshots, turns
from commands.ledger.mapper import CloudEventMapper
from commands.ledger.migrations import migrate
from commands.ledger.recorder import Recorder, connect
from commands.ledger.side_tables import SideTables
from commands.ledger.transaction import Statement, Transaction
from domain.refusals import Refusal
from domain.streams import STREAMS
from domain.values import Digest, S, Stream
from schemas.envelope import Head, Unreadable, fold

CATCH_UP_MAX = 20_000
"""A store that is more events behind than this empties its cache instead of updating it."""


class Store(Application[str]):
    """Saves batches of events, and loads streams as of the last commit that it has seen.

    Each server has one, and only the writer's thread uses it. Folded streams are cached.
    """

    mapper: CloudEventMapper
    recorder: Recorder

    def __init__(self, url: str, key: bytes) -> None:
        self._postgres = connect(url, timeout=1)
        self._heads: LRUCache[str, Head[Any]] = LRUCache(10_000)
        super().__init__()
        try:
            self.side_tables = SideTables(self.recorder, key)
            self.id = migrate(self.recorder)
            self.seen = turns.last_commit(self.recorder)
        except BaseException:
            self.close()
            raise

    def construct_env(self, name: str, env: Mapping[str, str] | None = None) -> Environment:
        """Leaves out the process's environment, in which the library would look for settings."""
        return Environment(name, {})

    def construct_factory(self, env: Environment) -> InfrastructureFactory[Any]:
        return self._postgres

    def construct_mapper(self) -> CloudEventMapper:
        return CloudEventMapper(self.construct_transcoder())

    def construct_recorder(self) -> Recorder:
        return Recorder(self._postgres.datastore)

    def head(self, stream: Stream[S], id: str) -> Head[S]:
        """Returns a folded stream. One that cannot be read is refused as `quarantined`."""
        source = f"{stream.name}/{id}"
        if (head := self._heads.get(source)) is None:
            try:
                head = snapshots.load(self.recorder, stream, source, self.seen.position)
            except Unreadable as error:
                raise Refusal("quarantined", f"{source} is quarantined. {error}") from error
            self._heads[source] = head
        return head

    def blob(self, name: Digest) -> bytes:
        return self.side_tables.blob(name)

    def secrets(self, owner: str) -> Mapping[str, str]:
        return self.side_tables.secrets(owner)

    def catch_up_to(self, position: int) -> None:
        if position > self.seen.position:
            self._catch_up()

    def commit(self, decide: Callable[[], Transaction]) -> None:
        """Saves the batch that `decide` returns. If another server has written, decides again."""
        batch = decide()
        if batch.is_empty and (not self._catch_up() or (batch := decide()).is_empty):
            return
        try:
            self._save_batch(batch, (turns.SHARED_LOCK, ()))
        except IntegrityError:
            with self.recorder.datastore.transaction() as cursor:
                cursor.execute(turns.EXCLUSIVE_LOCK)
                if not self._catch_up():
                    raise
                self._save_batch(decide())

    def _save_batch(self, batch: Transaction, *locks: Statement) -> None:
        turn = uuid4().hex
        statements = [*locks, (turns.TAKE_TURN, (self.seen.turn, self.seen.position, turn))]
        statements += self.side_tables.statements(batch) + snapshots.statements(batch)
        try:
            recordings = self.save(*batch.appended, statements=statements)
        except IntegrityError:
            # The recorder repeats a write whose reply was lost, and then collides with itself.
            if not self._is_saved(batch, turn):
                raise
            self._catch_up()
            return
        self._heads.update(batch.heads)
        self.side_tables.cached_secrets.update(batch.new_secrets)
        if recordings:
            last = recordings[-1].notification
            self.seen = turns.Commit(turn, last.id, sha256(last.state).digest())
        else:
            self.seen = self.seen._replace(turn=turn)

    def _is_saved(self, batch: Transaction, turn: str) -> bool:
        if not batch.appended:
            return turns.last_commit(self.recorder).turn == turn
        first = batch.appended[0]
        return first in self.events.get(first.source, gt=first.version - 1, lte=first.version)

    def _catch_up(self) -> bool:
        """Folds other servers' commits into the cached streams. Returns whether there were any."""
        seen, last = self.seen, turns.last_commit(self.recorder)
        if (last.turn, last.position) == (seen.turn, seen.position):
            return False
        turns.require_event(self.recorder, seen.position, seen.hash)
        self.side_tables.cached_secrets.clear()
        if (behind := last.position - seen.position) > CATCH_UP_MAX:
            self._heads.clear()
        if self._heads:
            missed = self.recorder.select_notifications(seen.position + 1, behind, last.position)
            for event in map(self.mapper.to_domain_event, missed):
                if head := self._heads.pop(event.source, None):
                    with suppress(Unreadable):  # The next read of that stream reports it.
                        stream = STREAMS[event.source.partition("/")[0]]
                        self._heads[event.source], _, _ = fold(stream, head, event.stored)
        self.seen = last
        return True
