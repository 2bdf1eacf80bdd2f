"""The ledger's rows in PostgreSQL. Only the writer's thread uses it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import groupby
from typing import Any
from uuid import uuid4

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
from domain.refusals import Refusal, Unavailable
from domain.streams import STREAMS
from domain.values import Digest, S, Stream
from projections.projector import shape
from schemas.envelope import Head, Unreadable, as_json, fold

KEEP_BLOB = "INSERT INTO blobs VALUES (%s, %s) ON CONFLICT DO NOTHING"
KEEP_SECRETS = "INSERT INTO secrets VALUES (%s, %s) ON CONFLICT (owner) DO UPDATE SET sealed = %s"
KEEP_SNAPSHOT = """
    INSERT INTO snapshots VALUES (%s, %s, %s, %s, %s) ON CONFLICT (source) DO UPDATE
    SET (shape, version, hash, state) =
        (excluded.shape, excluded.version, excluded.hash, excluded.state)
"""
POSITION = "(SELECT coalesce(max(notification_id), 0) FROM events)"
LATEST = f"""SELECT turn, {POSITION} AS position,
    (SELECT sha256(state) FROM events WHERE notification_id = {POSITION}) AS hash FROM ledger"""
HOLDS = "SELECT FROM events WHERE notification_id = %s AND sha256(state) = %s"
REWOUND = "rewound"
"""The turn of a ledger that has lost events. Hosts and JetStream still know them, so it stays."""
TAKE_TURN = f"UPDATE ledger SET turn = CASE WHEN turn = %s AND {POSITION} = %s THEN %s END"
"""Fails on NOT NULL if anybody else has written."""
IN_LINE = "SELECT pg_advisory_xact_lock_shared(hashtext('signoff writer'))"
GO_FIRST = "SELECT pg_advisory_xact_lock(hashtext('signoff writer'))"
"""Whoever has lost a race holds the others off, so that a busy server starves none."""
BETWEEN = """SELECT originator_id, state FROM events
             WHERE notification_id > %s AND notification_id <= %s ORDER BY notification_id"""
HISTORY = """
    WITH own AS NOT MATERIALIZED (
        SELECT * FROM events WHERE originator_id = %(source)s AND notification_id <= %(upto)s
    ), kept AS (
        SELECT version, hash, convert_to(snapshots.state, 'UTF8') AS state FROM snapshots
        JOIN own ON originator_version = version WHERE source = %(source)s AND shape = %(shape)s
    )
    SELECT *, version AS place FROM kept UNION ALL SELECT NULL, NULL, state, originator_version
    FROM own WHERE originator_version > coalesce((SELECT version FROM kept), 0) ORDER BY place
"""
"""A stream's snapshot, if the code that made it is ours, and the events after it."""
SNAPSHOT_EVERY, BEHIND_MAX, FROZEN_SECONDS = 50, 20_000, 6


class Recorder(PostgresApplicationRecorder):
    """Commits other rows together with the events.

    Each write locks the table, so position order is commit order. The library's database
    functions drop that lock, and a reader then skips events: leave them off.
    """

    def _lock_table(self, curs: Cursor[DictRow]) -> None:
        curs.execute("LOCK TABLE events IN EXCLUSIVE MODE")

    def _notify_channel(self, curs: Cursor[DictRow]) -> None:
        """Nobody listens."""

    def _insert_events(
        self, curs: Cursor[DictRow], stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> None:
        """Waits for these, so that a lost race shows here. Among the events, the library would
        see only an aborted pipeline, take that for a lost connection, and sleep and try again.
        """
        with curs.connection.pipeline():
            for sql, group in groupby(kwargs["statements"], key=lambda statement: statement[0]):
                if len(rows := [values for _, values in group]) == 1:
                    curs.execute(sql, rows[0], prepare=True)  # `executemany` takes a round trip.
                else:
                    curs.executemany(sql, rows)


class Store:
    """Several processes may have one each. Every commit takes a new turn, which fails unless the
    writer has seen the last one, so each decision is made on all that was written before it.
    """

    def __init__(self, url: str, key: bytes) -> None:
        self._datastore = PostgresDatastore(
            *[""] * 5,
            connect_timeout=1,
            max_overflow=1,
            idle_in_transaction_session_timeout=FROZEN_SECONDS,
            originator_id_type="text",
        )
        self._datastore.pool.kwargs = {"row_factory": dict_row, **conninfo_to_dict(url)}
        self._datastore.pool.reconnect_timeout = 1  # Try when asked, not after a long back-off.
        self._recorder = Recorder(self._datastore, events_table_name="events")
        self._fernet = Fernet(key)
        self._heads: LRUCache[str, Head[Any]] = LRUCache(10_000)
        self._blobs: LRUCache[Digest, bytes] = LRUCache(8 * 2**20, getsizeof=len)
        self._secrets: LRUCache[str, Mapping[str, str]] = LRUCache(10_000)
        try:
            with self._datastore.cursor() as cursor:
                require_known_format(cursor)  # Before the library makes a table that it misses.
            self._recorder.create_table()
            self.id = migrate(self._datastore)
            latest = self._latest()
        except BaseException:
            self.close()
            raise
        self._turn: str = latest["turn"]
        self.position: int = latest["position"]
        self._hash: bytes = latest["hash"]

    def head(self, stream: Stream[S], id: str) -> Head[S]:
        source = f"{stream.name}/{id}"
        if (head := self._heads.get(source)) is None:
            head = Head(stream.empty)
            try:
                for row in self._rows(HISTORY, source=source, shape=shape(), upto=self.position):
                    if row["version"]:
                        state = stream.json.validate_json(bytes(row["state"]))
                        head = Head(state, row["version"], row["hash"])
                    else:
                        head, _, _ = fold(stream, head, bytes(row["state"]))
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
        """Secrets are cached, since every call's reply is masked with them."""
        if (secrets := self._secrets.get(owner)) is None:
            row = self._row("SELECT sealed FROM secrets WHERE owner = %s", owner)
            try:
                secrets = orjson.loads(self._fernet.decrypt(row["sealed"])) if row else {}
            except InvalidToken:
                advice = f"This home's key does not open the secrets of {owner}. Add them again."
                raise Refusal("secret_unreadable", advice) from None
            self._secrets[owner] = secrets
        return secrets

    def receipt(self, key: str) -> DictRow | None:
        return self._row("SELECT fingerprint, result FROM receipts WHERE key = %s", key)

    def reach(self, position: int) -> None:
        if position > self.position:
            self._catch_up()

    def commit(self, decide: Callable[[], Transaction]) -> None:
        """`decide` is called again if another process has written."""
        batch = decide()
        if batch.is_empty and (not self._catch_up() or (batch := decide()).is_empty):
            return
        try:
            self._append(batch, (IN_LINE, ()))
        except IntegrityError:
            with self._datastore.transaction() as cursor:
                cursor.execute(GO_FIRST)
                if not self._catch_up():
                    raise
                self._append(decide())

    def require_holding(self, position: int, hash: bytes) -> None:
        """That event was committed once. A replica that was behind, or an old disk, lacks it."""
        if position and not self._rows(HOLDS, position, hash):
            self._rows("UPDATE ledger SET turn = %s RETURNING turn", REWOUND)
            self._latest()

    def close(self) -> None:
        self._datastore.close()

    def _append(self, batch: Transaction, *first: Statement) -> None:
        turn = uuid4().hex
        statements = [*first, (TAKE_TURN, (self._turn, self.position, turn))]
        statements += [(KEEP_BLOB, blob) for blob in batch.blobs.items()]
        for owner, secrets in batch.new_secrets.items():
            sealed = self._fernet.encrypt(orjson.dumps(secrets))
            statements.append((KEEP_SECRETS, (owner, sealed, sealed)))
        statements += batch.statements
        due = {row.source for row in batch.appended if not row.version % SNAPSHOT_EVERY}
        statements += [
            (KEEP_SNAPSHOT, (source, shape(), head.version, head.hash, as_json(source, head)))
            for source, head in batch.heads.items()
            if source in due and head.state
        ]
        rows = [
            StoredEvent(row.source, row.version, row.kind, row.stored) for row in batch.appended
        ]
        try:
            positions = self._recorder.insert_events(rows, statements=statements)
        except IntegrityError:
            # The library repeats a write whose reply was lost, and then collides with itself.
            if not (self._holds(rows[0]) if rows else self._latest()["turn"] == turn):
                raise
            self._catch_up()
        else:
            self._heads.update(batch.heads)
            self._secrets.update(batch.new_secrets)
            self._turn = turn
            if positions:
                self.position, self._hash = positions[-1], sha256(rows[-1].state).digest()

    def _catch_up(self) -> bool:
        """Folds what others have written into the heads that it holds. Says if there was any."""
        latest = self._latest()
        if (latest["turn"], latest["position"]) == (self._turn, self.position):
            return False
        self.require_holding(self.position, self._hash)
        self._secrets.clear()
        if latest["position"] - self.position > BEHIND_MAX:
            self._heads.clear()
        for row in self._rows(BETWEEN, self.position, latest["position"]) if self._heads else ():
            if head := self._heads.pop(source := row["originator_id"], None):
                with suppress(Unreadable):
                    stream = STREAMS[source.partition("/")[0]]
                    self._heads[source], _, _ = fold(stream, head, bytes(row["state"]))
        self._turn, self.position, self._hash = latest["turn"], latest["position"], latest["hash"]
        return True

    def _latest(self) -> DictRow:
        if (latest := self._rows(LATEST)[0])["turn"] == REWOUND:
            advice = (
                "Run `signoff backup --keys`, and restore that into an empty home and database."
            )
            raise Unavailable("ledger_rewound", f"The database has lost its last events. {advice}")
        return latest

    def _holds(self, row: StoredEvent) -> bool:
        version = row.originator_version
        return row in self._recorder.select_events(row.originator_id, gt=version - 1, lte=version)

    def _row(self, sql: str, key: str) -> DictRow | None:
        return next(iter(self._rows(sql, key)), None)

    def _rows(self, sql: str, *values: object, **named: object) -> list[DictRow]:
        """After PostgreSQL restarts, each pooled connection fails once and is then replaced."""
        for _ in range(self._datastore.pool.max_size):
            with suppress(OperationalError), self._datastore.cursor() as cursor:
                return cursor.execute(sql, named or values).fetchall()
        with self._datastore.cursor() as cursor:
            return cursor.execute(sql, named or values).fetchall()
