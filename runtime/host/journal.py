"""The host's durable memory, in SQLite: its jobs, each request's state, and unsent reports."""

import sqlite3
from collections.abc import Callable, Collection
from typing import Literal, TypeVar

from domain.refusals import Refusal
from schemas.host.orders import JobId
from schemas.host.reports import Asked, Ended, Entry, Report, Settled

T = TypeVar("T")
BATCH_BYTES = 512 * 1024
BATCH_REPORTS = 500
STAGED_LENGTH_MAX = 64_000
MIGRATIONS = [
    """
    CREATE TABLE IF NOT EXISTS epoch (id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS jobs (
        run TEXT PRIMARY KEY, project TEXT NOT NULL, number INTEGER NOT NULL, ended INTEGER NOT NULL
    );
    CREATE TABLE IF NOT EXISTS asks (id TEXT PRIMARY KEY, run TEXT NOT NULL, state TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS asks_by_run ON asks (run);
    CREATE TABLE IF NOT EXISTS outbox (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, body BLOB NOT NULL
    );
    """,
]
"""Each migration runs once, in order, and is never edited. `user_version` counts them."""
Unsent = Literal["withdrawn", "undelivered"]
"""The states in which a request can end if its answer was never written."""


class Journal:
    """Each method is one durable transaction, which holds both a change and the report of it."""

    def __init__(
        self,
        db: sqlite3.Connection,
        new_epoch: str,
        wake: Callable[[bool], None],
        make_room: Callable[[], None],
    ) -> None:
        """`wake` is told of each new report, and whether it is urgent.

        `make_room` is called when the disk is full. `new_epoch` is used only if the journal is new.
        """
        self._db, self._wake, self._make_room = db, wake, make_room
        self._staged: dict[str, Callable[[], Entry]] = {}
        self._staged_length = 0
        _migrate(db)
        with db:
            sql = "INSERT INTO epoch SELECT ? WHERE NOT EXISTS (SELECT 1 FROM epoch)"
            db.execute(sql, [new_epoch])
        self.epoch: str = db.execute("SELECT id FROM epoch").fetchone()[0]
        """This journal's id.

        Orders name it, so a host that lost its journal never repeats a job.
        """
        self.backlog: int = db.execute("SELECT total(length(body)) FROM outbox").fetchone()[0]
        """The size in bytes of the reports that the server has not yet committed."""

    def knows(self, job: JobId) -> bool:
        """Says whether a job was ever begun.

        A Run's jobs are numbered, so only its latest is kept.
        """
        sql = "SELECT 1 FROM jobs WHERE run = ? AND number >= ?"
        return bool(self._db.execute(sql, [job.run, job.number]).fetchone())

    def begin(self, job: JobId) -> None:
        sql = "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, false)"
        self._write(lambda: self._db.execute(sql, [job.run, job.project, job.number]))

    def end(self, ended: Ended) -> None:
        def change() -> None:
            self._db.execute("UPDATE jobs SET ended = true WHERE run = ?", [ended.job.run])
            self._put(ended)

        self.close_requests(ended.job, "undelivered")
        self._write(change)

    def unfinished(self) -> list[JobId]:
        rows = self._db.execute("SELECT project, run, number FROM jobs WHERE NOT ended")
        return [JobId(project=project, run=run, number=number) for project, run, number in rows]

    def open_request(self, asked: Asked) -> None:
        def change() -> None:
            sql = "INSERT INTO asks VALUES (?, ?, 'open')"
            self._db.execute(sql, [asked.request, asked.job.run])
            self._put(asked)

        self._write(change)

    def start_sending(self, request: str) -> bool:
        """Moves a request from `open` to `sending`, and says whether this call did so.

        This is the compare-and-set that an answer must win before it is written to an agent.
        """
        sql = "UPDATE asks SET state = 'sending' WHERE id = ? AND state = 'open'"
        return self._write(lambda: self._db.execute(sql, [request]).rowcount == 1)

    def acknowledge(self, job: JobId, request: str, *, was_carried: bool = False) -> None:
        """Reports an answer as delivered, and forgets its request.

        An answer that a prompt carried has no row here if an earlier process made its request.
        """

        def change() -> None:
            sql = "DELETE FROM asks WHERE id = ? AND state = 'sending'"
            if self._db.execute(sql, [request]).rowcount or was_carried:
                self._put(Settled(job=job, request=request, state="delivered"))

        self._write(change)

    def close_requests(
        self,
        job: JobId,
        unsent: Unsent,
        *,
        parked: bool = False,
        only: str | None = None,
        but: Collection[str] = (),
    ) -> None:
        """Closes a Run's requests: all of them, `only` one, or all `but` some.

        Only a row that never reached `sending` proves that no answer was read. Any other request
        ends as `outcome_unknown`.
        """

        def change() -> None:
            sql = "SELECT id, state FROM asks WHERE run = ? AND id = coalesce(?, id)"
            for id, state in self._db.execute(sql, [job.run, only]).fetchall():
                if id in but:
                    continue
                self._db.execute("DELETE FROM asks WHERE id = ?", [id])
                if state == "open":
                    self._put(Settled(job=job, request=id, state=unsent, parked=parked))
                else:
                    self._put(Settled(job=job, request=id, state="outcome_unknown"))

        self._write(change)

    def report(self, report: Report) -> None:
        self._write(lambda: self._put(report))

    def stage(self, key: str, entry: Callable[[], Entry], added: int) -> None:
        """Holds a growing transcript entry, to be written with the next change or the next batch.

        A large amount of text is written at once, so that it counts as backlog while the server is
        slow.
        """
        if not self._staged:
            self._wake(False)
        self._staged[key] = entry
        self._staged_length += added
        if self._staged_length > STAGED_LENGTH_MAX:
            self.flush()

    def pending(self) -> list[tuple[int, bytes]]:
        """Returns the next batch of reports for the server, each with its sequence number."""
        self.flush()
        rows, size = [], 0
        sql = "SELECT sequence, body FROM outbox ORDER BY 1 LIMIT ?"
        cursor = self._db.execute(sql, [BATCH_REPORTS])
        for sequence, body in cursor:
            rows.append((sequence, body))
            if (size := size + len(body)) > BATCH_BYTES:
                break
        cursor.close()
        return rows

    def flush(self) -> None:
        if self._staged:
            self._write(lambda: None)

    def committed(self, sequence: int) -> None:
        """Drops the reports up to this sequence number, which the server has committed."""
        self._write(lambda: self._drop("sequence <= ?", sequence))

    def _write(self, change: Callable[[], T]) -> T:
        """Commits a change together with the staged entries.

        On a full disk the host waits here until there is room, so no report is ever lost.
        """
        backlog = self.backlog
        while True:
            try:
                with self._db:
                    for key, entry in self._staged.items():
                        self._drop("key = ?", key)
                        self._put(entry(), key)
                    result = change()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                    raise
                self.backlog = backlog
                self._make_room()
            else:
                self._staged.clear()
                self._staged_length = 0
                return result

    def _put(self, report: Report, key: str | None = None) -> None:
        body = report.model_dump_json().encode()
        self._db.execute("INSERT INTO outbox (key, body) VALUES (?, ?)", [key, body])
        self.backlog += len(body)
        if not key:
            self._wake(True)

    def _drop(self, where: str, value: object) -> None:
        size = self._db.execute(f"SELECT total(length(body)) FROM outbox WHERE {where}", [value])
        self.backlog -= size.fetchone()[0]
        self._db.execute(f"DELETE FROM outbox WHERE {where}", [value])


def _migrate(db: sqlite3.Connection) -> None:
    [format] = db.execute("PRAGMA user_version").fetchone()
    if format > len(MIGRATIONS):
        raise Refusal("newer_format", "A newer Signoff wrote the host's journal. Upgrade Signoff.")
    for number, migration in enumerate(MIGRATIONS[format:], format + 1):
        db.executescript(f"BEGIN; {migration}; PRAGMA user_version = {number}; COMMIT")
