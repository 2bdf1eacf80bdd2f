import asyncio
import json
from hashlib import sha256
from itertools import dropwhile

import nats
import psycopg
import pytest

from benchmarks import ledgers
from tests.rig.product import Product, eventually

TALLIED = "SELECT lane, count FROM views.tallies WHERE project = %s"
COUNTED = """SELECT CASE WHEN lane IN ('backlog', 'done', 'abandoned') THEN lane ELSE 'others' END,
             count(*) FROM views.tasks WHERE project = %s GROUP BY 1"""


@pytest.fixture(scope="module")
def installation():
    with Product(max_concurrent_runs=1) as own:
        yield own.start()


@pytest.fixture
def breakable(installation):
    """An installation whose server a test may kill. Its only slot is free."""
    installation.stop_runs()
    return installation


def stored_events(product):
    with product.database() as database:
        return [
            stored
            for (stored,) in database.execute("SELECT state FROM events ORDER BY notification_id")
        ]


def read_models(product):
    eventually(lambda: product.get("/health")["caught_up"])
    with product.database() as database:
        names = database.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'views'"
        ).fetchall()
        return {
            name: sorted(database.execute(f"SELECT * FROM views.{name}"), key=repr)
            for (name,) in names
        }


def whole_run(product):
    run = product.launch("ask('ls'); write('a', prompt)", product.project(test="true"))
    for decision in ("rework", "approve"):
        run.request().answer("allow")
        run.request("review").answer(decision, text="Again")
    return run.promote()


def test_a_subscriber_to_nats_sees_every_event_in_order_as_it_is_stored(product):
    async def listen():
        client = await nats.connect(product.nats_url)
        subscription = await client.subscribe("signoff.*.events.>")
        await client.flush()
        before = stored_events(product)
        run = await asyncio.to_thread(whole_run, product)
        expected, heard = stored_events(product)[len(before) :], []
        while heard[-1:] != expected[-1:]:
            heard.append((await subscription.next_msg(30)).data)
        await client.close()
        return run, expected, list(dropwhile(before.__contains__, heard))

    run, expected, heard = asyncio.run(listen())
    assert heard == expected
    kinds = [event["type"] for event in map(json.loads, heard) if event["correlationid"] == run.id]
    assert (kinds[0], kinds[-1]) == ("signoff.run.launched", "signoff.run.promoted")
    assert kinds.count("signoff.request.answer_saved") == 4


def test_read_models_rebuilt_from_nothing_equal_the_live_ones(breakable):
    product = breakable
    whole_run(product)
    product.launch("os._exit(1)").request("escalation")
    live = read_models(product)
    product.kill("server")
    with product.database() as database:
        database.execute("DROP SCHEMA views CASCADE")
    product.cli("restart")
    assert read_models(product) == live
    assert all(live[name] for name in ("streams", "tasks", "runs", "requests", "evidence"))


@pytest.mark.drill
def test_pages_and_answers_work_during_a_rebuild_which_mends_the_read_models(breakable):
    product = breakable
    run = product.launch("ask('one'); ask('two')", project := product.project())
    request = run.request()
    with product.database() as database, product.database() as blocker:
        database.execute("UPDATE views.tasks SET words = 'damaged'; CREATE SCHEMA rebuilt")
        database.execute("CREATE TABLE rebuilt.left_over ()")
        with blocker.transaction():
            blocker.execute("LOCK rebuilt.left_over")  # The rebuild has to wait for this.
            assert product.post("/projections/rebuild")["running"]
            request.answer("allow").reaches("delivered")
            assert not product.http.get("/inbox").json()["catching_up"]
        eventually(lambda: not product.get("/projections/rebuild")["running"])
    assert product.get(f"/projects/{project}/tasks", q="a task")["items"]
    product.post("/projections/rebuild")
    run.request().answer("deny").reaches("delivered")
    assert "Rebuilt up to" in product.cli("projections", "rebuild")
    assert [title for title, *_ in run.calls()] == ["one", "two"]


def test_each_event_names_its_actor_and_the_hash_of_the_one_before(product):
    product.launch("ask('ls')").request().answer("allow")
    heads = {}
    for stored in stored_events(product):
        event = json.loads(stored)
        version, digest = heads.get(event["source"], (0, ""))
        assert (event["streamversion"], event["previoushash"]) == (version + 1, digest)
        assert event["specversion"] == "1.0" and event["actor"] and event["causationid"]
        saved = event["data"] if event["type"] == "signoff.request.answer_saved" else None
        if saved and not (saved["answer"].get("rule") or saved.get("reused_from")):
            assert event["actorname"] == saved["answer"]["by"]["name"] != "Signoff"
            assert event["actorvia"].split("/")[0] in ("token", "session")
        heads[event["source"]] = (version + 1, sha256(stored).hexdigest())


@pytest.mark.parametrize(
    "sql", ["UPDATE events SET topic = ''", "DELETE FROM events", "TRUNCATE events"]
)
def test_the_database_refuses_to_change_events(product, sql):
    with product.database() as database, pytest.raises(psycopg.Error, match="immutable"):
        database.execute(sql)


@pytest.mark.drill
def test_the_board_counts_a_ledger_that_was_projected_in_large_batches(breakable):
    product = breakable
    project = product.project()
    ledgers.fill(product, project, ledgers.daily_work, 2)
    product.launch("ask('ls')", project).request()
    product.post(f"/projects/{project}/tasks", title="The odd one")
    expected = {"backlog": 101, "done": 20, "abandoned": 80, "others": 1}
    assert product.get(f"/projects/{project}")["open_tasks"] == 102
    with product.database() as database:
        for sql in (TALLIED, COUNTED):
            assert dict(database.execute(sql, [project]).fetchall()) == expected
    board = f"{product.url}/projects/{project}"
    assert "51 more." in product.http.get(board).text
    assert " more." not in product.http.get(board, params={"q": "odd"}).text


@pytest.mark.drill
def test_a_run_with_an_impossible_event_is_quarantined_and_the_rest_works(breakable):
    """This test comes last, because no event can be taken back."""
    product = breakable
    broken = product.launch("ask('ls')")
    request = broken.request()
    product.kill("server")
    with product.database() as database:
        version = len(product.events(f"run/{broken.id}")) + 1
        database.execute(
            "INSERT INTO events VALUES (%s, %s, 'x', 'nonsense')", [f"run/{broken.id}", version]
        )
    product.up()
    product.launch().approve().promote()
    assert product.http.get(f"/runs/{broken.id}").json()["code"] == "quarantined"
    assert request.try_answer("allow").json()["code"] == "quarantined"
    assert product.get("/runs")["items"][1]["activity"] == "Quarantined"
    assert product.get("/inbox")["items"] == []
    assert product.http.get(f"{product.url}/inbox").status_code == 200
    eventually(lambda: not broken.processes())
