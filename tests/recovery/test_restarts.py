"""The server, NATS and PostgreSQL can each be lost at no cost to a live Run."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.recovery.witness import Witness
from tests.rig.product import eventually, is_alive

COUNTING = """
    number = 0
    while not os.path.exists(go):
        say(f"{number} ")
        note(str(number))
        number += 1
        time.sleep(0.005)
    request("deploy")
"""


def lose(product, part):
    product.kill(part.split()[0])
    if part == "nats and its folder":
        shutil.rmtree(product.home.path / "nats")


def counts_on(witness):
    before = len(witness.notes)
    eventually(lambda: len(witness.notes) > before + 20)


@pytest.mark.parametrize("part", ["server", "nats", "postgres", "nats and its folder"])
def test_a_request_can_be_answered_as_soon_as_a_killed_part_is_back(product, part):
    witness = Witness(product)
    request, agent = witness.run.request(), witness.run.agent()
    lose(product, part)
    product.up()
    assert is_alive(agent)
    request.answer("allow").reaches("delivered")
    assert witness.finishes() == ["deploy: allow"]


def test_an_answer_saved_just_before_the_server_is_killed_arrives_once(product):
    witness = Witness(product)
    request = witness.run.request()
    product.kill("nats")
    assert request.try_answer("allow").status_code == 202
    product.kill("server")
    assert witness.notes == []
    product.up()
    request.reaches("delivered")
    assert witness.finishes() == ["deploy: allow"]


def test_an_answer_heard_while_the_server_is_dead_is_not_heard_again(product):
    witness = Witness(product, "request('deploy'); request('deploy')")
    first = witness.run.request()
    with product.frozen("host"):
        first.answer("allow")
        eventually(lambda: first.code == "delivery_unavailable")
        product.kill("server")
    witness.has_noted("deploy: allow")
    product.up()
    first.reaches("delivered")
    witness.run.request().answer("deny")
    assert witness.finishes() == ["deploy: allow", "deploy: deny"]


def test_the_same_agent_goes_on_through_every_restart_and_its_transcript_is_whole(product):
    witness = Witness(product, COUNTING)
    counts_on(witness)
    agent, server = witness.run.agent(), product.process("server")
    product.cli("restart")
    assert not is_alive(server)
    for part in ("server", "nats", "postgres", "nats and its folder"):
        lose(product, part)
        counts_on(witness)
        product.up()
    witness.let_go()
    request = witness.run.request()
    assert witness.run.agent() == agent
    assert witness.run.said.split() == witness.notes
    request.answer("allow").reaches("delivered")


def test_pages_go_on_while_nats_is_silent_and_while_it_is_down(product):
    request, project = Witness(product).run.request(), product.project()
    with product.frozen("nats"):
        request.answer("allow").reaches("saved")
        product.kill("nats")
    eventually(lambda: "nats_unavailable" in product.http.get(f"{product.url}/readyz").text)
    task = product.post(f"/projects/{project}/tasks", title="Meanwhile")["id"]
    assert product.get(f"/tasks/{task}")["title"] == "Meanwhile"
    product.up()
    request.reaches("delivered")


def test_reads_say_that_they_are_catching_up_while_the_projector_is_held_up(product):
    request = Witness(product).run.request()
    with product.projector_held():
        request.answer("allow")
        for path in (f"/requests/{request.id}", "/inbox"):
            assert product.http.get(path).json()["catching_up"]
    request.reaches("delivered")


def test_a_command_that_was_done_is_not_refused_because_its_result_does_not_show_yet(product):
    project = product.project()
    with ThreadPoolExecutor() as pool, product.projector_held():
        task = product.post(f"/projects/{project}/tasks", title="Unseen")["id"]
        change = pool.submit(product.http.patch, f"/tasks/{task}", json={"title": "Changed"})
        eventually(lambda: product.events(f"task/{task}")[1:])
        for _ in "ab":  # By the end of these, the change's own read has given up too.
            assert product.http.get(f"/tasks/{task}").json()["code"] == "catching_up"
    assert change.result().json()["title"] == "Changed"


def test_a_command_whose_result_never_shows_says_that_it_was_done(product):
    project = product.project()
    with product.projector_held():
        task = product.post(f"/projects/{project}/tasks", title="Unseen")["id"]
        reply = product.http.patch(f"/tasks/{task}", json={"title": "Changed"}, timeout=90)
    assert (reply.status_code, reply.json()["code"]) == (503, "done_but_behind")
    assert product.get(f"/tasks/{task}")["title"] == "Changed"


def test_an_answer_is_refused_and_not_lost_while_postgres_is_down(product):
    witness = Witness(product)
    request = witness.run.request()
    product.kill("postgres")
    eventually(lambda: not product.processes(lambda each: each.name() == "postgres"))
    refusal = request.try_answer("allow")
    assert (refusal.status_code, refusal.json()["code"]) == (503, "database_unavailable")
    product.up()
    request.answer("deny")
    assert witness.finishes() == ["deploy: deny"]


def test_no_call_fails_on_a_connection_from_before_postgres_restarted(product):
    def read(_):
        return product.http.get("/inbox").status_code

    tasks = f"/projects/{product.project()}/tasks"
    with ThreadPoolExecutor(8) as threads, product.database() as database:
        assert set(threads.map(read, range(40))) == {200}
        database.execute(
            """SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
               WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""
        )
        assert set(threads.map(read, range(40))) == {200}
    created = product.http.post(tasks, json={"title": "Once"}, headers={"Idempotency-Key": "once"})
    assert created.status_code == 201


def test_a_frozen_host_shows_as_delivery_unavailable_with_a_trail_and_retry(product):
    witness = Witness(product)
    request = witness.run.request()
    with product.frozen("host"):
        request.answer("allow")
        eventually(lambda: request.code == "delivery_unavailable")
        assert request.id in request["diagnostic"]
        assert request.id in [each["id"] for each in product.get("/inbox")["items"]]
        assert request.try_answer("deny").json()["code"] == "already_answered"
        assert product.post(f"/requests/{request.id}/retry")["state"] == "saved"
        eventually(lambda: trail(request)[-1] == "delivery_attempted")
        assert witness.run["status"] == "running"
    request.reaches("delivered")
    assert trail(request)[:4] == [
        "opened",
        "answer_saved",
        "delivery_attempted",
        "delivery_reported",
    ]
    assert "delivery_attempted" in trail(request)[trail(request).index("retry_requested") :]
    assert witness.finishes() == ["deploy: allow"]


def trail(request):
    return [each["kind"].removeprefix("request.") for each in request["trail"]]
