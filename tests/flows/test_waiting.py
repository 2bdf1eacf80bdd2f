import pytest

from tests.rig import flows


def waiting(product, on, then=None, **keys):
    outcomes = then or {"success": "after", "failure": "after", "timeout": "after"}
    after = flows.command("after", "echo {{ steps.pause.output }} > out")
    return flows.launch(product, flows.node("pause", "wait", outcomes, on=on, **keys), after)


def outcome(run):
    run.request("review")
    return run.product.get(f"/runs/{run.id}/attempts")["items"][0]["outcome"]


def test_a_signal_ends_the_wait_once_and_its_text_is_the_output(product):
    run = waiting(product, {"kind": "signal", "name": "deployed"}).reaches("waiting")
    assert "not waiting" in product.refused("signal", run.id, "other")
    product.cli("signal", run.id, "deployed", "--outcome", "failure", "--text", "it's $(down)")
    assert outcome(run) == "failure" and (run.worktree / "out").read_text() == "it's $(down)\n"
    assert "not waiting" in product.refused("signal", run.id, "deployed")


@pytest.mark.parametrize(
    ("on", "keys", "expected"),
    [
        ({"kind": "timer", "seconds": 0.3}, {}, "success"),
        ({"kind": "signal"}, {"timeout": 0.3}, "timeout"),
    ],
)
def test_time_ends_a_wait(product, on, keys, expected):
    assert outcome(waiting(product, on, **keys)) == expected


def test_an_outcome_that_leads_nowhere_fails_the_run(product):
    run = waiting(product, {"kind": "signal"}, {"success": "after"}, timeout=0.1)
    assert run.reaches("failed")["problem"]["code"] == "wait_timeout"


def test_a_wait_holds_no_slot_and_outlasts_a_restart(own_product):
    product = own_product(max_concurrent_runs=1)
    signalled = waiting(product, {"kind": "signal"}).reaches("waiting")
    timed = waiting(product, {"kind": "timer", "seconds": 2})
    timed.wait(lambda: timed["wait"] or timed["requests"])
    product.cli("restart")
    assert outcome(timed) == "success" and signalled["status"] == "waiting"


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({}, "needs `on`"),
        ({"on": {"kind": "timer"}}, "seconds"),
        ({"on": {"kind": "ci"}}, "publish node"),
    ],
)
def test_a_wait_that_could_never_end_is_refused_at_load(product, keys, fault):
    source = flows.source(flows.node("pause", "wait", **keys))
    refusal = product.http.post(f"/projects/{product.project()}/flows", json={"source": source})
    assert fault in refusal.json()["detail"]
