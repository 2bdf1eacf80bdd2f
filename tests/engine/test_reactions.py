"""What follows, within the same commit, from a change to a Run."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from commands import fleet
from commands.run import actions, driver
from domain.budget import Budget, Usage
from domain.fleet import LOCAL
from domain.refusals import Refusal
from domain.run.jobs import outcomes as o
from schemas.api.fleet import HostChanges
from tests.rig import flows
from tests.rig.flows import WORK
from tests.rig.memory_ledger import MemoryLedger
from tests.rig.stage import Played, Stage, refused
from tests.simulation.start import PREPARED


def test_a_freed_slot_goes_to_the_next_run_in_line(stage):
    first, second = stage.launch(WORK), stage.launch(WORK, prepared=None)
    assert second.status == "pending"
    first.do(actions.stop).end(o.Stopped())
    assert (first.status, second.state.job.work) == ("stopped", "prepare")


def test_a_run_whose_next_step_raises_fails_and_does_not_hold_up_the_queue(stage, monkeypatch):
    first = stage.launch(WORK)
    broken, last = (stage.launch(WORK, prepared=None) for _ in range(2))
    next_step = driver.next_step

    def breaking(run, context):
        assert run.id != broken.id or run.ended
        return next_step(run, context)

    monkeypatch.setattr(driver, "next_step", breaking)
    first.do(actions.stop).end(o.Stopped())
    assert (broken.status, broken.problem.code) == ("failed", "internal_error")
    assert last.state.job.work == "prepare"


def test_a_queued_child_that_has_spent_its_share_leaves_the_queue():
    stage = Stage(concurrent_runs=2)

    def children_of(run):
        return [Played(stage, id).end(PREPARED, "base") for id in run.end().state.family.live]

    top = stage.launch(WORK | {"type": "orchestrator"}, run_budget=Budget(cost_usd=1))
    top.call("run_delegate", key="middle", prompt="Split it.", orchestrates=True)
    [middle] = children_of(top)
    for key in ("failing", "costly"):
        middle.call("run_delegate", key=key, prompt="Do it.")
    failing, costly = children_of(middle)
    stage.do(fleet.change, LOCAL, HostChanges(slots=1))
    failing.end(o.failed("agent_error", "It failed."))
    assert middle.status == "pending"

    costly.end(usage=Usage(cost_usd=2))
    assert (middle.status, top.state.halt.reason) == ("waiting", "over_budget")


@pytest.fixture
def at_review(stage):
    nodes = flows.command("a", "x", then="h"), flows.human("h", then="b"), flows.command("b", "y")
    return stage.launch(*nodes).end(tree="changed")


@contextmanager
def quarantined(stream_name):
    head = MemoryLedger.head

    def refusing(ledger, stream, id):
        if stream.name == stream_name:
            raise Refusal("quarantined", "It cannot be read.")
        return head(ledger, stream, id)

    with patch.object(MemoryLedger, "head", refusing):
        yield


def test_an_approval_is_not_used_up_on_a_run_that_cannot_go_on(at_review):
    with quarantined("task"), refused("quarantined"):
        at_review.answer("approve")
    with patch.object(driver, "work_order", side_effect=KeyError), pytest.raises(KeyError):
        at_review.answer("approve")
    assert at_review.answer("approve").node == "b"


def test_a_run_stops_with_all_its_reactions_or_not_at_all(at_review):
    with quarantined("review"), refused("quarantined"):
        at_review.do(actions.stop)
    assert at_review.status == "needs_input"
    assert not at_review.do(actions.stop).state.open_requests


def test_a_run_whose_reactions_fail_does_not_stop_the_clock_for_others(stage):
    run = stage.launch()
    run.ask("make")
    with quarantined("review"):
        stage.wait(hours=25)
    assert not run.state.job.ending
    stage.wait(seconds=1)
    assert run.state.job.ending == "park"
