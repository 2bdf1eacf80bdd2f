"""The budget of a Run that has none, and what a passed limit means for a Run and its family."""

import pytest

from commands.run.jobs import pending_orders
from domain.budget import Budget, Usage
from domain.limits import Excess
from domain.refusals import Invalid
from domain.run.jobs import outcomes as o
from schemas.host.reports import Gauge
from tests.rig.flows import WORK
from tests.rig.stage import Played, Stage
from tests.simulation.start import PREPARED

TWO_HOURS = Usage(seconds=2 * 3600)
TOO_MUCH = o.OverLimit(excess=Excess(resource="memory_mb", used=120, limit=100))


@pytest.fixture
def stage():
    return Stage()


def is_paused_at(stage, run, usage):
    stage.report(gauges=(Gauge(job=run.job, usage=usage),))
    return run.state.job.ending == "park"


def with_a_child(stage, usage=None, **choices):
    run = stage.launch(WORK | {"type": "orchestrator"}, **choices)
    run.call("run_delegate", key="part", prompt="Do it.")
    run.end(usage=usage or Usage(seconds=60))
    return run, Played(stage, run.state.family.live[0])


def test_a_run_with_no_budget_asks_after_two_hours_and_again_after_the_raised_ones(stage):
    run = stage.launch(WORK)
    assert not is_paused_at(stage, run, Usage(seconds=7100))
    assert is_paused_at(stage, run, TWO_HOURS)
    run.end(o.Parked(), usage=TWO_HOURS)
    assert "120 minutes of its 120 minutes" in run.problem.message
    run.answer("raise")
    assert not is_paused_at(stage, run, Usage(seconds=7100))
    assert is_paused_at(stage, run, TWO_HOURS)


@pytest.mark.parametrize(
    ("choices", "reported", "asks"),
    [
        ({"run_budget": Budget(minutes=500)}, Usage(), False),
        ({"run_budget": Budget(cost_usd=5)}, Usage(cost_usd=1), False),
        ({"task_budget": Budget(tokens=500)}, Usage(input_tokens=1), False),
        ({"run_budget": Budget(cost_usd=5)}, Usage(), True),
    ],
)
def test_a_budget_replaces_the_two_hours_if_it_is_measured(stage, choices, reported, asks):
    assert is_paused_at(stage, stage.launch(WORK, **choices), TWO_HOURS + reported) == asks


def test_a_childs_time_counts_towards_its_parents_two_hours(stage):
    run, child = with_a_child(stage)
    assert is_paused_at(stage, child.end(PREPARED, "base"), TWO_HOURS)
    child.end(o.Parked(), usage=TWO_HOURS)
    assert not child.state.halt
    run.answer("raise")
    assert not is_paused_at(stage, child, Usage(seconds=3600))


def test_a_child_whose_share_is_not_measured_asks_for_itself(stage):
    run, child = with_a_child(stage, Usage(cost_usd=1), run_budget=Budget(cost_usd=5))
    assert is_paused_at(stage, child.end(PREPARED, "base"), TWO_HOURS)
    child.end(o.Parked(), usage=TWO_HOURS)
    assert run.state.open_requests == [child.state.halt.request]
    assert not is_paused_at(stage, child.answer("raise"), Usage(seconds=3600))


def test_a_child_has_its_parents_raised_limits_and_can_ask_for_more(stage):
    def limits_of(run):
        [pending] = (each for each in stage.do(pending_orders.pending_orders) if each.run == run.id)
        return stage.do(pending_orders.prepare, pending).order.body.raised_limits

    run = stage.launch(WORK | {"type": "orchestrator"}).end(TOO_MUCH).answer("raise")
    run.call("run_delegate", key="part", prompt="Do it.")
    child = Played(stage, run.end().state.family.live[0])
    assert limits_of(child) == {"memory_mb": 240}
    child.end(PREPARED, "base").end(TOO_MUCH).answer("raise", "", {"limit": 999})
    assert limits_of(child) == {"memory_mb": 999}


def test_a_limit_is_raised_no_higher_than_the_hosts_ceiling(stage):
    excess = TOO_MUCH.excess.but(ceiling=150)
    run = stage.launch(WORK).end(o.OverLimit(excess=excess))
    assert run.state.halt.question.fields[0].default == 150
    with pytest.raises(Invalid, match="at most 150"):
        run.answer("raise", "", {"limit": 151})
    run.answer("raise").end(o.OverLimit(excess=excess.but(used=160, limit=150)))
    assert [each.id for each in run.state.halt.question.options] == ["again", "stop"]
    assert run.answer("again").state.job
