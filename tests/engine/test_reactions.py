"""What follows, within the same commit, from a change to a Run."""

from commands import fleet
from commands.run import actions, driver
from domain.budget import Budget, Usage
from domain.fleet import LOCAL
from domain.run.jobs import outcomes as o
from schemas.api.fleet import HostChanges
from tests.rig.flows import WORK
from tests.rig.stage import Played, Stage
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
