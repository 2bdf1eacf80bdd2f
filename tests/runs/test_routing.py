"""Where a Run goes after each node, and when it stops to ask."""

from commands.run import actions
from domain.run.jobs import outcomes as o
from schemas.api.promotion import NewPromotion
from tests.rig.flows import WORK, command, node, work
from tests.rig.stage import refused


def gated(stage, ship="done"):
    routes = {"ship": ship, "scrap": {"end": "failed", "reason": "Not wanted"}}
    gate = node("gate", "human", routes, finish={"human": {"decisions": list(routes)}})
    return stage.flow(work("gate"), gate)


def test_rework_reaches_the_same_conversation_and_stales_the_evidence(stage):
    run = stage.launch(test="true").open_session("first").end(tree="a").end()
    run.answer("rework", "Use tabs")
    assert run.work.session == "first" and run.prompt.endswith("Use tabs")
    assert run.evidence == {"check": "stale", "review": "stale"}
    with refused("flow_unfinished"):
        run.do(actions.promote)


def test_a_spent_loop_asks_before_another_round(stage):
    run = stage.launch(test="make test")
    for tree in "abc":
        run.end(tree=tree).fail("1 failed")
    question = run.request.question
    assert (question.title, question.problem.code) == ("check still fails", "rework_limit")
    assert stage.text(question.log) == "1 failed"

    assert run.answer("again").node == "implement"
    assert run.end(tree="d").fail().problem.code == "rework_limit"


def test_a_second_launch_is_a_separate_run_and_the_first_gate_stays_open(stage):
    first = stage.launch(flow=gated(stage)).end(tree="a")
    second = stage.start(first.task).end(tree="b").answer("scrap")
    assert (second.status, second.problem.message) == ("failed", "Not wanted")
    assert first.request.options == ["ship", "scrap"]
    assert first.answer("ship").do(actions.promote).land().status == "done"


def test_a_run_keeps_its_revision_of_the_flow(stage):
    run = stage.launch(flow=gated(stage)).end(tree="a")
    later = stage.launch(flow=gated(stage, ship={"end": "failed"})).end(tree="b")
    assert [each.answer("ship").status for each in (run, later)] == ["review", "failed"]
    assert run.state.launch.flow != later.state.launch.flow


def test_a_command_that_fails_with_no_failure_transition_fails_the_run(stage):
    run = stage.launch(command("a", "make")).end(o.Finished(exit_code=3), log="why")
    assert run.status == "failed" and "code 3.\nwhy" in run.problem.message


def test_a_check_that_later_work_made_stale_runs_again_before_the_review(stage):
    run = stage.launch(command("test", "make test", "work", "check"), WORK).end().end(tree="broken")
    assert (run.node, run.evidence) == ("test", {"test": "stale"})
    assert (run.fail().problem.code, run.evidence) == ("check_failed", {"test": "failed"})
    with refused("check_failed"):
        run.do(actions.promote)


def test_a_flow_with_no_approval_gets_a_final_review(stage):
    run = stage.launch(WORK).end(tree="a")
    with refused("not_approved"):
        run.do(actions.promote)
    assert run.answer("approve").do(actions.promote).land().status == "done"


def test_rework_at_the_final_review_goes_to_the_agent(stage):
    run = stage.launch(WORK).end(tree="a").answer("rework", "Use tabs")
    assert run.node == "work" and run.prompt.endswith("Use tabs")


def test_an_agent_that_changes_nothing_opens_no_review_and_is_not_retried(stage):
    run = stage.launch(test="false").say("You have hit your limit.")
    assert run.request.question.kind == "escalation"
    assert "You have hit your limit." in run.problem.message
    assert run.answer("stop").status == "stopped"


def test_a_run_that_goes_on_with_no_changes_cannot_be_promoted(stage):
    assert stage.launch(WORK).end().answer("continue").blockers == ["no_changes"]


def test_a_promotion_is_of_the_tree_that_the_person_saw(stage):
    run = stage.launch(WORK).end(tree="seen").answer("approve")
    with refused("tree_changed"):
        run.do(actions.promote, NewPromotion(tree="0123456"))
    run.do(actions.promote)
    with refused("promotion_under_way"):
        run.do(actions.stop)
    with refused("run_ended"):
        run.land().do(actions.stop)
