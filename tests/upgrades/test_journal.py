import sqlite3

import pytest

from domain.refusals import Refusal
from runtime.host import journal
from runtime.host.journal import MIGRATIONS, Journal
from schemas.host.orders import JobId
from schemas.host.reports import SessionOpened

JOB = JobId(project="p", run="r", number=1)


@pytest.fixture
def open_as(tmp_path, monkeypatch):
    connections = []

    def start(*later):
        monkeypatch.setattr(journal, "MIGRATIONS", [*MIGRATIONS, *later])
        while connections:
            connections.pop().close()
        connections.append(db := sqlite3.connect(tmp_path / "journal.db"))
        return Journal(db, f"epoch of {later}", lambda _: None, lambda: None)

    yield start
    connections.pop().close()


def test_a_later_host_migrates_the_journal_once_and_an_earlier_one_is_refused(open_as):
    old = open_as()
    old.begin(JOB)
    old.report(SessionOpened(job=JOB, session="s"))
    kept = (old.epoch, old.pending(), [JOB])
    for _ in range(2):
        new = open_as("ALTER TABLE asks ADD later TEXT")
        assert (new.epoch, new.pending(), new.unfinished()) == kept
    with pytest.raises(Refusal) as refused:
        open_as()
    assert refused.value.code == "newer_format"


def test_a_migration_of_the_journal_that_fails_changes_nothing(open_as):
    open_as().begin(JOB)
    with pytest.raises(sqlite3.OperationalError, match="nowhere"):
        open_as("DELETE FROM jobs; DROP TABLE nowhere")
    assert open_as().unfinished() == [JOB]
