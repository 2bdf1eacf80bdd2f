"""A release meets the database of an earlier or a later one."""

import json

import psycopg
import pytest
from eventsourcing.persistence import ProgrammingError

from commands import account
from commands.ledger import store
from commands.ledger.migrations import MIGRATIONS, migrate
from domain.refusals import Refusal
from schemas import formats
from signoff.upgrading import refuse_newer_database
from tests.upgrades.database import contents

OURS = formats.shipped()


def with_a_field(name):
    schema = json.loads(OURS[name])
    schema["properties"]["more"] = {"type": "string", "default": ""}
    return {name: json.dumps(schema)}


@pytest.fixture
def open_as(database, monkeypatch):
    """Starts another release on the database."""

    def start(migrations=MIGRATIONS, schemas=OURS):
        with monkeypatch.context() as patch:
            patch.setattr("commands.ledger.migrations.MIGRATIONS", migrations)
            patch.setattr(formats, "shipped", lambda: schemas)
            return database.execute(account.ensure_owner)

    return start


@pytest.mark.parametrize(
    ("migrations", "schemas", "named"),
    [
        (["ALTER TABLE blobs ADD later text"], {}, f"format {len(MIGRATIONS) + 1}"),
        ([], {"run.later.v1": "{}"}, "run.later.v1"),
        ([], {"run.stopped.v99": "{}"}, "run.stopped.v99"),
        ([], with_a_field("run.stopped.v1"), "run.stopped.v1"),
        ([], with_a_field("unversioned/package"), "package"),
    ],
    ids=["table", "kind", "version", "field", "blob"],
)
def test_a_later_release_takes_over_and_then_this_one_is_refused(
    database, open_as, migrations, schemas, named
):
    owner = open_as()
    assert open_as(MIGRATIONS + migrations, OURS | schemas) == owner
    with psycopg.connect(database.url, autocommit=True) as connection:
        before = contents(connection)
        for start in (open_as, lambda: refuse_newer_database(database.url)):
            with pytest.raises(Refusal, match=named) as refused:
                start()
            assert refused.value.code == "newer_format"
        assert contents(connection) == before


def test_migrations_stop_where_they_are_told_and_the_rest_run_once(database, monkeypatch):
    monkeypatch.setattr(
        "commands.ledger.migrations.MIGRATIONS", later := [*MIGRATIONS, "CREATE TABLE later ()"]
    )
    with monkeypatch.context() as patch:
        patch.setattr(store, "migrate", lambda recorder: migrate(recorder, up_to=1))
        owner = database.execute(account.ensure_owner)
    [(id, *first)] = database.sql("SELECT id, format, to_regclass('later') FROM ledger")
    assert first == [1, None]
    refuse_newer_database(database.url)
    assert [database.execute(account.ensure_owner) for _ in range(2)] == [owner, owner]
    assert database.sql("SELECT id, format FROM ledger") == [(id, len(later))]
    assert dict(database.sql("SELECT * FROM formats")) == OURS


def test_an_upgrade_whose_migration_fails_leaves_the_database_to_the_old_release(database, open_as):
    owner = open_as()
    with pytest.raises(ProgrammingError, match="nowhere"):
        open_as([*MIGRATIONS, "CREATE TABLE later ()", "DROP TABLE nowhere"])
    assert database.sql("SELECT to_regclass('later')") == [(None,)]
    assert open_as() == owner
