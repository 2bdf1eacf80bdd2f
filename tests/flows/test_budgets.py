"""Budgets, and agents that fall silent or repeat themselves."""

import pytest

from domain.budget import Budget, Spending, Usage
from domain.refusals import Invalid
from domain.run.jobs import outcomes as o
from tests.rig.flows import work
from tests.rig.stage import refused


def test_a_budget_warns_then_parks_the_agent_and_can_only_be_raised_above_what_was_used(stage):
    run = stage.launch(work("done", settings={"limits": {"maxCostUsd": 1}}))
    assert run.measure(usage=Usage(cost_usd=0.85)).status == "running"
    assert len(stage.recorded("run.budget_warned")) == 1

    spent = Usage(cost_usd=1.2)
    assert run.measure(usage=spent).order.reason == "park"
    run.end(o.Parked(), usage=spent)
    with refused("invalid_values") as too_low:
        run.answer("raise", values={"limit": 1.1})
    assert too_low.value.facts["errors"].keys() == {"limit"}
    assert run.answer("raise").status == "running"


def test_a_tasks_budget_counts_all_its_runs(stage):
    first = stage.launch(task_budget=Budget(tokens=100))
    first.end(tree="a", usage=Usage(input_tokens=90, output_tokens=20))
    second = stage.start(first.task)
    assert second.problem.message.startswith("The task has used 110 tokens of its 100")
    assert second.state.job is None and second.answer("stop").status == "stopped"


def test_a_budget_that_the_agents_reports_cannot_trip_is_warned_of(stage):
    stage.launch(run_budget=Budget(cost_usd=1)).end(tree="a", usage=Usage(seconds=1))
    [warning] = stage.recorded("run.budget_warned")
    words = Spending(**warning["spending"]).words
    assert words == "The Run has used an unknown amount of its $1.00"


def test_an_agent_that_reports_no_cost_needs_a_limit_that_can_stop_it(stage):
    codex = stage.runner("codex", preset="codex")
    with pytest.raises(Invalid, match="codex reports no cost"):
        stage.launch(runner=codex, run_budget=Budget(cost_usd=1))
    assert stage.launch(runner=codex, run_budget=Budget(cost_usd=1, minutes=5)).status == "running"


def test_silence_is_escalated_until_the_agent_speaks(stage):
    run = stage.launch().measure(silent_seconds=15 * 60 - 1)
    assert run.status == "running"
    request = run.measure(silent_seconds=15 * 60).request
    assert request.question.problem.code == "agent_silent"
    run.measure(silent_seconds=0)
    assert (request.status, run.status) == ("withdrawn", "running")


def test_a_warning_that_a_person_dismissed_is_not_raised_again(stage):
    run = stage.launch().measure(repeats=5)
    assert run.problem.code == "agent_repeating"
    assert run.answer("resume").measure(repeats=9).status == "running"
