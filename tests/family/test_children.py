"""Trees of Runs, played in memory. There is one slot, so children work in turn."""

import pytest

from commands import restore
from commands.run import actions
from commands.run.jobs import restoring
from domain.budget import Budget, Usage
from domain.run.evolve import RUN
from domain.run.jobs import outcomes as o
from domain.values import Problem
from tests.rig import flows
from tests.rig.stage import Played, Stage
from tests.simulation.start import PREPARED
from tests.upgrades.history import History
from tests.upgrades.scenes.runs import WORK, ask, call

AGREE = flows.node("plan", "consensus", prompt="Plan.", participants=[{"id": "a"}, {"id": "b"}])


@pytest.fixture
def stage():
    return Stage(History())


def lead(stage, keys="", node=None, choices=None, **delegation):
    settings = {"type": "orchestrator", "settings": {"delegation": delegation}}
    run = stage.launch(WORK | settings | (node or {}), **choices or {})
    for key in keys:
        call(stage, run, "run_delegate", key=key, prompt="Do it.")
    return run


def children(stage, run):
    return [Played(stage, id) for id in run.state.family.live]


def spend(child, dollars, outcome=None):
    return child.end(outcome, usage=Usage(cost_usd=dollars))


def test_a_child_runs_only_a_listed_flow_and_never_a_dialog(stage):
    run = lead(stage, flows=["scratch", "quick-fix"])
    for flow, reply in (("own", "are: scratch"), ("scratch", "dialog"), ("quick-fix", "Planned")):
        assert reply in call(stage, run, "run_delegate", key="a", prompt="Do it.", flow=flow)


@pytest.mark.parametrize(
    ("limits", "code"),
    [({"max_depth": 1}, "depth_limit"), ({"budget": {"max_child_runs": 4}}, "child_limit")],
)
def test_the_limits_count_the_participants_of_a_delegated_consensus(stage, limits, code):
    run = lead(stage, flows=["own"], **limits)
    call(stage, run, "run_delegate", key="a", prompt="Agree.", flow=stage.flow(AGREE))
    [child] = children(stage, run.end())
    for drafter in children(stage, child.end(PREPARED, "base")):
        drafter.end(PREPARED, "base").end(log="A draft.")
    assert (child.status, child.problem.code) == ("failed", code)


@pytest.mark.parametrize(
    ("outcome", "option"),
    [
        (o.crashed("host_died", "It died."), "recover"),
        (o.crashed("journal_lost", "It is lost."), "recover"),
        (o.RunnerUnavailable(problem=Problem(code="signed_out", message="Sign in.")), "retry"),
    ],
)
def test_an_outage_fails_no_child_and_its_request_is_the_parents_too(stage, outcome, option):
    run = lead(stage, "a", budget={"consecutive_failures": 1}).end()
    [child] = children(stage, run)
    child.end(PREPARED, "base").end(outcome)
    assert (run.status, run.state.open_requests) == (
        "needs_input",
        [child.state.halt.request],
    )
    child.answer(option)
    assert (run.status, child.end().status) == ("waiting", "done")


def test_a_restored_tree_is_recovered(stage):
    run = lead(stage, "ab", budget={"consecutive_failures": 1}).end()
    working, queued = children(stage, run)
    working.end(PREPARED, "base")
    for each in (queued, working, run):
        each.do(restoring.cut_loose, None)
    stage.do(restore.finish, [working.id], [run.id, working.id, queued.id])
    for each in (run, working, queued):
        each.do(actions.recover)
    assert (run.status, len(run.state.family.live)) == ("waiting", 2)


def test_a_parent_hears_nothing_of_what_a_rule_allows(stage):
    [child] = children(stage, lead(stage, "a", choices={"mode": "hands-off"}).end())
    ask(stage, child.end(PREPARED, "base"), "ls")
    assert "run.child_asked" not in [each.kind for each in stage.played.events]


def test_a_child_is_topped_up_until_the_whole_budget_is_spent(stage):
    run = lead(stage, "ab", choices={"run_budget": Budget(cost_usd=1)}).end()
    big, small = children(stage, run)
    spend(big.end(PREPARED, "base"), 0.5, o.Parked())
    assert (big.status, run.status) == ("waiting", "waiting")
    spend(small.end(PREPARED, "base"), 0.25)
    assert big.state.spending.raised_budgets["Run"].cost_usd == 0.75
    spend(big, 0.25, o.Parked())
    assert (run.state.halt.spending.spent, big.state.halt) == (1, None)
    run.answer("raise", "", {"limit": 2})
    assert (spend(big, 0.5).status, run.state.spent.cost_usd) == ("done", 1.5)


def test_an_orchestrator_with_children_is_recovered_and_not_retried(stage):
    retry = {"retry_policy": {"attempts": 2, "on_errors": ["EXECUTOR_UNAVAILABLE"]}}
    run = lead(stage, "a", retry).end(o.crashed("agent_died", "It died.")).do(actions.recover)
    assert (run.state.attempt.number, list(run.state.family.children)) == (1, ["a"])


def test_an_orchestrator_that_takes_no_changes_asks_a_person(stage):
    [child] = children(stage, run := lead(stage, "a").end())
    child.end(PREPARED, "base").end(tree="changed")
    assert run.end().state.halt.reason == "no_changes"


def test_a_consensus_can_be_interrupted_and_keeps_all_of_a_draft(stage):
    run = stage.launch(AGREE).do(actions.interrupt)
    for drafter in children(stage, run):
        drafter.end(PREPARED, "base").end(output="See above.", log="The plan.\nSee above.")
    assert not run.state.family.live
    verifier = run.answer("resume").state.family.live[0]
    assert "The plan." in stage.do(lambda tx: tx.text(tx.get(RUN, verifier).launch.prompt))
