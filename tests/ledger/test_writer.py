import asyncio
from contextlib import closing, contextmanager
from uuid import uuid4

import psycopg
import pytest
from cryptography.fernet import Fernet
from eventsourcing.persistence import OperationalError

from commands.ledger.store import Store
from commands.ledger.transaction import Limits
from commands.ledger.writer import Ledger
from domain.account import ACCOUNT, AccountOpened, CredentialIssued
from domain.refusals import Refusal
from signoff.settings import database_url


@pytest.fixture
def open_ledger(product):
    name, stores = f"test_{uuid4().hex}", []
    with product.database() as database:
        database.execute(f"CREATE DATABASE {name}")

    def open_one():
        stores.append(Store(open_one.url, Fernet.generate_key()))
        return Ledger(stores[-1], Limits())

    open_one.url = database_url(product.home.addresses()).replace("/postgres?", f"/{name}?")
    yield open_one
    for store in stores:
        store.close()


def count_one(tx):
    account = tx.find(ACCOUNT, "a")
    if not account:
        tx.append(ACCOUNT, "a", [AccountOpened(name="a")])
    number = len(account.credentials) if account else 0
    tx.append(ACCOUNT, "a", [CredentialIssued(credential=str(number), type="token", label="")])
    return number


def test_queued_commands_commit_together_and_each_sees_the_one_before(open_ledger):
    async def scenario():
        ledger = open_ledger()
        return await asyncio.gather(*(ledger.execute(count_one) for _ in range(100)))

    assert asyncio.run(scenario()) == list(range(100))
    with psycopg.connect(open_ledger.url) as database:
        assert database.execute("SELECT count(DISTINCT xmin::text) FROM events").fetchone() == (1,)


def test_a_refused_command_leaves_nothing_and_spares_its_batch(open_ledger):
    def half_done(tx):
        count_one(tx)
        raise Refusal("no", "No.")

    def too_large(tx):
        tx.append(ACCOUNT, "b", [AccountOpened(name="x" * 70_000)])

    def bad_sql(tx):
        count_one(tx)
        tx.statements.append(("INSERT INTO nowhere VALUES (%s)", (1,)))

    async def scenario():
        ledger, handlers = open_ledger(), (count_one, half_done, too_large, bad_sql, count_one)
        return await asyncio.gather(*map(ledger.execute, handlers), return_exceptions=True)

    first, refused, large, bad, last = asyncio.run(scenario())
    assert (first, refused.code, large.code, last) == (0, "no", "too_large", 1)
    assert "nowhere" in str(bad)


def test_a_writer_that_lost_a_race_decides_again(open_ledger):
    async def scenario():
        ledgers = [open_ledger(), open_ledger()]
        return [await ledgers[turn % 2].execute(count_one) for turn in range(6)]

    assert asyncio.run(scenario()) == list(range(6))


def test_a_race_lost_halfway_through_sending_a_batch_is_not_taken_for_an_outage(open_ledger):
    async def scenario():
        winner, loser = open_ledger(), open_ledger()
        await winner.execute(count_one)
        await loser.execute(lambda tx: [open_account(tx) for _ in range(1000)])
        return await loser.execute(count_one)

    def open_account(tx):
        tx.append(ACCOUNT, uuid4().hex, [AccountOpened(name="x")])
        tx.keep(uuid4().bytes)

    assert asyncio.run(scenario()) == 1


def test_two_writers_at_once_each_decide_on_all_that_the_other_wrote(open_ledger):
    """Each reads both streams and writes only its own, which versions alone would let pass."""

    def count_both(tx, own):
        total = sum(tx.head(ACCOUNT, each).version for each in "ab")
        issued = CredentialIssued(credential=str(total), type="token", label="")
        tx.append(ACCOUNT, own, [issued if tx.find(ACCOUNT, own) else AccountOpened(name=own)])
        return total

    async def write(own):
        ledger = open_ledger()
        return [await ledger.execute(lambda tx: count_both(tx, own)) for _ in range(60)]

    async def scenario():
        return await asyncio.gather(write("a"), write("b"))

    first, second = asyncio.run(scenario())
    assert sorted(first + second) == list(range(120))


def test_a_new_writer_goes_on_from_a_snapshot_of_the_same_code(open_ledger, product):
    async def count(times):
        ledger = open_ledger()
        return [await ledger.execute(count_one) for _ in range(times)][-1]

    def name_after(sql):
        with psycopg.connect(open_ledger.url, autocommit=True) as database:
            database.execute(sql)
        return asyncio.run(open_ledger().execute(lambda tx: tx.get(ACCOUNT, "a").name))

    assert [asyncio.run(count(times)) for times in (60, 1)] == [59, 60]
    marked = """UPDATE snapshots SET state = replace(state, '"name":"a"', '"name":"marked"')"""
    assert [name_after(marked), name_after("UPDATE snapshots SET shape = ''")] == ["marked", "a"]


def test_a_database_that_lost_its_last_events_is_written_no_more(open_ledger):
    ledger = open_ledger()

    async def scenario():
        await ledger.execute(count_one)
        with psycopg.connect(open_ledger.url, autocommit=True) as database:
            database.execute("SET session_replication_role = replica")
            database.execute("DELETE FROM events WHERE originator_version = 2")
        await ledger.execute(count_one)

    for attempt in (lambda: asyncio.run(scenario()), open_ledger):
        with pytest.raises(Refusal, match="lost its last events"):
            attempt()


@pytest.mark.parametrize("with_events", [True, False])
def test_a_commit_whose_reply_was_lost_is_not_made_twice(open_ledger, with_events):
    def handler(tx):
        decisions.append(count_one(tx) if with_events else 0)
        tx.statements.append(("INSERT INTO formats VALUES (%s, '{}')", (uuid4().hex,)))

    @contextmanager
    def losing_the_reply(**options):
        del datastore.transaction
        with datastore.transaction(**options) as cursor:
            yield cursor
        raise OperationalError("The connection broke after COMMIT.")

    decisions = []
    with closing(Store(open_ledger.url, Fernet.generate_key())) as store:
        datastore, ledger = store.recorder.datastore, Ledger(store, Limits())
        datastore.transaction = losing_the_reply
        asyncio.run(ledger.execute(handler))
        assert "transaction" not in vars(datastore)
        assert decisions == [0]
        assert len(store.recorder.query("SELECT FROM formats WHERE schema = '{}'")) == 1
        assert asyncio.run(ledger.execute(count_one)) == int(with_events)


def test_the_library_takes_no_settings_from_the_environment(open_ledger, monkeypatch):
    monkeypatch.setenv("POSTGRES_SCHEMA", "nowhere")
    monkeypatch.setenv("PERSISTENCE_MODULE", "nowhere")
    monkeypatch.setenv("AGGREGATE_CACHE_MAXSIZE", "nowhere")
    assert asyncio.run(open_ledger().execute(count_one)) == 0
