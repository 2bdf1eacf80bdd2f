"""The ledger's rows in PostgreSQL. Only the writer's thread uses it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import orjson
from cachetools import LRUCache
from cryptography.fernet import Fernet, InvalidToken
from eventsourcing.persistence import IntegrityError, OperationalError, StoredEvent
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore
from psycopg import Cursor
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row

from commands.ledger.tables import migrate, require_known_format
from commands.ledger.transaction import Statement, Transaction
from domain.refusals import Refusal
from domain.values import Digest, S, Stream
from schemas.envelope import Head, Unreadable, fold

KEEP_BLOB = "INSERT INTO blobs VALUES (%s, %s) ON CONFLICT DO NOTHING"
KEEP_SECRETS = "INSERT INTO secrets VALUES (%s, %s) ON CONFLICT (owner) DO UPDATE SET sealed = %s"


class Recorder(PostgresApplicationRecorder):
    """Commits other rows together with the events.

    Each write locks the table, so position order is commit order. The library's database
    functions drop that lock, and a reader then skips events: leave them off.
    """

    def _insert_events(
        self, curs: Cursor[DictRow], stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> None:
        for sql, statements in groupby(kwargs["statements"], key=lambda statement: statement[0]):
            curs.executemany(sql, [values for _, values in statements])


class Store:
    def __init__(self, url: str, key: bytes) -> None:
        self._datastore = PostgresDatastore(
            "", "", "", "", "", connect_timeout=1, originator_id_type="text"
        )
        self._datastore.pool.kwargs = {"row_factory": dict_row, **conninfo_to_dict(url)}
        self._datastore.pool.reconnect_timeout = 1  # Try when asked, not after a long back-off.
        self._recorder = Recorder(self._datastore, events_table_name="events")
        self._fernet = Fernet(key)
        self._heads: LRUCache[str, Head[Any]] = LRUCache(10_000)
        self._blobs: LRUCache[Digest, bytes] = LRUCache(8 * 2**20, getsizeof=len)
        self._position: int | None = None
        try:
            with self._datastore.cursor() as cursor:
                require_known_format(cursor)  # Before the library makes a table that it misses.
            self._recorder.create_table()
            self.id = migrate(self._datastore)
        except BaseException:
            self.close()
            raise

    @property
    def position(self) -> int:
        if self._position is None:
            self._position = self._recorder.max_notification_id() or 0
        return self._position

    def head(self, stream: Stream[S], id: str) -> Head[S]:
        source = f"{stream.name}/{id}"
        if (head := self._heads.get(source)) is None:
            head = Head(stream.empty)
            try:
                for row in self._recorder.select_events(source):
                    head, _, _ = fold(stream, head, row.state)
            except Unreadable as error:
                raise Refusal("quarantined", f"{source} is quarantined. {error}") from error
            self._heads[source] = head
        return head

    def blob(self, name: Digest) -> bytes:
        if (body := self._blobs.get(name)) is None:
            if not (row := self._row("SELECT body FROM blobs WHERE digest = %s", name)):
                raise Refusal("blob_missing", f"The database has lost the blob {name}.")
            if len(body := bytes(row["body"])) <= 2**20:
                self._blobs[name] = body
        return body

    def secrets(self, owner: str) -> Mapping[str, str]:
        row = self._row("SELECT sealed FROM secrets WHERE owner = %s", owner)
        try:
            return orjson.loads(self._fernet.decrypt(row["sealed"])) if row else {}
        except InvalidToken:
            advice = f"This home's key does not open the secrets of {owner}. Add them again."
            raise Refusal("secret_unreadable", advice) from None

    def receipt(self, key: str) -> DictRow | None:
        return self._row("SELECT fingerprint, result FROM receipts WHERE key = %s", key)

    def commit(self, batch: Transaction) -> None:
        statements: list[Statement] = [(KEEP_BLOB, blob) for blob in batch.blobs.items()]
        for owner, secrets in batch.new_secrets.items():
            sealed = self._fernet.encrypt(orjson.dumps(secrets))
            statements.append((KEEP_SECRETS, (owner, sealed, sealed)))
        statements += batch.statements
        rows = [
            StoredEvent(row.source, row.version, row.kind, row.stored) for row in batch.appended
        ]
        if not rows and not statements:
            return
        try:
            positions = self._recorder.insert_events(rows, statements=statements)
        except Exception as error:
            self._heads.clear()
            self._position = None
            if not (isinstance(error, IntegrityError) and rows and self._holds(rows[0])):
                raise
        else:
            self._heads.update(batch.heads)
            self._position = positions[-1] if positions else self._position

    def close(self) -> None:
        self._datastore.close()

    def _holds(self, row: StoredEvent) -> bool:
        """The library repeats a write whose reply was lost, and then collides with itself."""
        version = row.originator_version
        return row in self._recorder.select_events(row.originator_id, gt=version - 1, lte=version)

    def _row(self, sql: str, key: str) -> DictRow | None:
        """After PostgreSQL restarts, the pooled connection fails once and is then replaced."""
        with suppress(OperationalError):
            return self._select(sql, key)
        return self._select(sql, key)

    def _select(self, sql: str, key: str) -> DictRow | None:
        with self._datastore.cursor() as cursor:
            return cursor.execute(sql, [key]).fetchone()
