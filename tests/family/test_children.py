"""Trees of Runs, played in memory. There is one slot, so children work in turn."""

import pytest

from commands import policy, restore
from commands.run import actions
from commands.run.jobs import restoring
from domain.budget import Budget, Usage
from domain.run.evolve import RUN
from domain.run.jobs import outcomes as o
from domain.values import Problem
from tests.rig import flows
from tests.rig.flows import WORK
from tests.rig.stage import Stage, refused

AGREE = flows.node("plan", "consensus", prompt="Plan.", participants=[{"id": "a"}, {"id": "b"}])


def lead(stage, keys="", node=None, choices=None, **delegation):
    settings = {"type": "orchestrator", "settings": {"delegation": delegation}}
    run = stage.launch(WORK | settings | (node or {}), **choices or {})
    for key in keys:
        run.call("run_delegate", key=key, prompt="Do it.")
    return run


def spend(child, dollars, outcome=None):
    return child.end(outcome, usage=Usage(cost_usd=dollars))


def test_a_child_runs_only_a_listed_flow_and_never_a_dialog(stage):
    run = lead(stage, flows=["scratch", "quick-fix"])
    for flow, reply in (("own", "are: scratch"), ("scratch", "dialog"), ("quick-fix", "Planned")):
        assert reply in run.call("run_delegate", key="a", prompt="Do it.", flow=flow)


@pytest.mark.parametrize(
    ("limits", "code"),
    [({"max_depth": 1}, "depth_limit"), ({"budget": {"max_child_runs": 4}}, "child_limit")],
)
def test_the_limits_count_the_participants_of_a_delegated_consensus(stage, limits, code):
    run = lead(stage, flows=["own"], **limits)
    run.call("run_delegate", key="a", prompt="Agree.", flow=stage.flow(AGREE))
    [child] = run.end().children
    for drafter in child.prepare().children:
        drafter.prepare().end(log="A draft.")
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
    [child] = run.children
    child.prepare().end(outcome)
    assert (run.status, run.state.open_requests) == (
        "needs_input",
        [child.state.halt.request],
    )
    child.answer(option)
    assert (run.status, child.end().status) == ("waiting", "done")


def test_a_restored_tree_is_recovered(stage):
    run = lead(stage, "ab", budget={"consecutive_failures": 1}).end()
    working, queued = run.children
    working.prepare()
    for each in (queued, working, run):
        each.do(restoring.cut_loose, None)
    stage.do(restore.finish, [working.id], [run.id, working.id, queued.id])
    for each in (run, working, queued):
        each.do(actions.recover)
    assert (run.status, len(run.state.family.live)) == ("waiting", 2)


def test_a_parent_hears_nothing_of_what_a_rule_allows(stage):
    [child] = lead(stage, "a", choices={"mode": "hands-off"}).end().children
    child.prepare().ask("ls")
    assert "run.child_asked" not in [each.kind for each in stage.played.events]


def test_a_child_is_topped_up_until_the_whole_budget_is_spent(stage):
    run = lead(stage, "ab", choices={"run_budget": Budget(cost_usd=1)}).end()
    big, small = run.children
    spend(big.prepare(), 0.5, o.Parked())
    assert (big.status, run.status) == ("waiting", "waiting")
    spend(small.prepare(), 0.25)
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
    [child] = (run := lead(stage, "a").end()).children
    child.prepare().end(tree="changed")
    assert run.end().state.halt.reason == "no_changes"


def test_a_consensus_can_be_interrupted_and_keeps_all_of_a_draft(stage):
    run = stage.launch(AGREE).do(actions.interrupt)
    for drafter in run.children:
        drafter.prepare().end(output="See above.", log="The plan.\nSee above.")
    assert not run.state.family.live
    verifier = run.answer("resume").state.family.live[0]
    assert "The plan." in stage.do(lambda tx: tx.text(tx.get(RUN, verifier).launch.prompt))


def test_a_call_beyond_the_limits_is_refused_with_the_reason(stage):
    def delegate(key, prompt="Do it.", **more):
        return run.call("run_delegate", key=key, prompt=prompt, **more)

    run = lead(stage, max_depth=1, max_fanout=2, budget={"max_child_runs": 2})
    assert "(fanout_limit)" in run.call(
        "run_plan", children=[{"key": k, "prompt": "x"} for k in "abc"]
    )
    assert "Planned" in delegate("a", orchestrates=True)
    assert "(key_taken)" in delegate("a", "Something else.")
    assert "(slot_not_found)" in delegate("b", runner="unknown")
    assert "(unknown_child)" in delegate("b", after=["z"])
    assert "(unknown_child)" in run.call("run_cancel", key="z")
    assert "(invalid)" in delegate("b", flow="quick-fix", read_only=True)
    assert "Planned" in delegate("b", after=["a"])

    [a] = run.end().children
    assert "(depth_limit)" in a.prepare().call("run_delegate", key="x", prompt="x")
    a.end()
    [b] = run.children
    assert "(no_orchestrator)" in b.prepare().call("run_delegate", key="x", prompt="x")
    b.end()
    assert "(child_limit)" in delegate("c") and len(run.state.family.children) == 2


def test_a_child_is_never_laxer_than_its_parent(stage):
    run = lead(stage)
    run.call("run_delegate", key="a", prompt="Do it.", mode="hands-off")
    [child] = run.end().children
    request = child.prepare().ask("rm -r .")
    assert (run.status, run.state.open_requests) == ("needs_input", [request.id])
    with refused("mode_not_allowed"):
        child.do(policy.change_mode, "hands-off")

    run.do(policy.change_mode, "hands-off")
    assert request.decision == ("allow", "mode hands-off")


def test_a_waiting_parent_is_interrupted_and_stopping_it_stops_the_tree(stage):
    run = lead(stage)
    run.call("run_delegate", key="a", prompt="Split it.", orchestrates=True)
    [child] = run.end().children
    child.prepare().call("run_delegate", key="x", prompt="Do it.")
    [grandchild] = child.end().children
    grandchild.prepare()
    assert run.do(actions.interrupt).answer("resume").status == "waiting"

    run.do(actions.stop)
    assert grandchild.order.reason == "stop"
    assert {each.status for each in (grandchild.end(o.Stopped()), child, run)} == {"stopped"}


def test_a_failure_wakes_the_agent_which_cancels_the_rest():
    run = lead(Stage(concurrent_runs=2), ["slow", "dies"])
    run.call("run_delegate", key="next", prompt="Do it.", after=["dies"])
    slow, dies = (each.prepare() for each in run.end().children)
    dies.crash(log="half")
    collected = run.call("run_collect")
    for words in ("slow: running", "dies: failed", "It said:\nhalf", "next: skipped"):
        assert words in collected

    run.call("run_cancel", key="slow")
    assert slow.order.reason == "stop"
    assert [slow.end(o.Stopped()).status, dies.status] == ["stopped", "failed"]
    assert run.end(tree="a").request.question.kind == "review"


def test_a_tree_stops_at_its_tokens_until_a_person_raises_them(stage):
    run = lead(stage, "abc", max_active_children=1, budget={"max_tokens": 1000}).end()
    for _ in range(2):
        run.children[0].prepare().end(usage=Usage(input_tokens=600))
    assert (run.request.question.kind, run.children) == ("budget", [])
    assert run.state.spent.input_tokens == 1200

    [last] = run.answer("raise", values={"limit": 5000}).children
    last.prepare().end()
    assert run.end(tree="a").request.question.kind == "review"


def test_children_that_work_at_once_share_what_is_left():
    run = lead(Stage(concurrent_runs=2), "ab", budget={"max_tokens": 1000}).end()
    assert [each.state.launch.budgets["run"].tokens for each in run.children] == [500, 500]


def test_a_tree_fails_after_too_many_failures(stage):
    run = lead(stage, "ab", max_active_children=1, budget={"consecutive_failures": 1}).end()
    run.children[0].prepare().crash()
    assert (run.status, run.problem.code, run.children) == ("failed", "too_many_failures", [])


def test_a_tree_fails_when_its_time_is_up(stage):
    run = lead(stage, "ab", max_active_children=1, budget={"wall_clock_minutes": 30}).end()
    child = run.children[0].prepare()
    stage.wait(minutes=29)
    assert child.order.type == "perform"
    stage.wait(minutes=1)
    assert child.end(o.Stopped()).status == "stopped"
    assert (run.status, run.problem.code, run.children) == ("failed", "out_of_time", [])
