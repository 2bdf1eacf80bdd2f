"""Where a Run's mode comes from, and when autopilot decides in a person's place."""

from commands import policy, review
from commands.run import actions
from domain.project import PROJECT
from domain.review import REVIEW, Anchor
from domain.run.requests import autopilot
from tests.rig.flows import agent, command, work
from tests.rig.stage import refused


def why_autopilot_waits(stage, run):
    threads = stage.get(REVIEW, run.id).open_threads
    return autopilot.why_a_person_decides(
        run.state, stage.get(PROJECT, stage.project), len(threads)
    )


def test_a_mode_comes_from_the_project_the_task_or_the_node_and_is_pinned(stage):
    stage.change(mode="hands-off")
    run = stage.launch(work("free", settings={"mode": "work-along"}), agent("free", ""))
    assert run.ask("ls").decision is None
    stage.change(mode="work-along")
    assert run.end(tree="a").ask("rm x").decision == ("allow", "mode hands-off")

    own = stage.launch(mode="run-it-yourself", prepared=None)
    assert own.state.launch.mode == "run-it-yourself"


def test_a_live_runs_mode_changes_within_the_projects_limit(stage):
    stage.change(mode_limit="run-it-yourself")
    request = (run := stage.launch()).ask("ls")
    with refused("mode_not_allowed", "beyond run-it-yourself"):
        run.do(policy.change_mode, "hands-off")
    with refused("mode_not_allowed", "beyond"):
        stage.launch(mode="hands-off")

    run.do(policy.change_mode, "run-it-yourself")
    assert request.decision == ("allow", "mode run-it-yourself")
    assert stage.recorded("run.mode_changed") == [{"mode": "run-it-yourself"}]
    assert run.ask("rm x").decision is None

    stage.change(mode_limit="work-along")
    assert run.ask("ls").decision is None


def test_the_mode_of_a_run_that_has_ended_stays(stage):
    with refused("run_ended"):
        stage.launch().end(tree="a").do(actions.stop).do(policy.change_mode, "hands-off")


def test_autopilot_waits_for_a_person_if_no_check_has_passed(stage):
    stage.change(allow_autopilot=True)
    run = stage.launch(mode="autopilot").end(tree="a")
    assert "No measured check" in why_autopilot_waits(stage, run)
    assert run.answer("approve").blockers == [] and run.state.job is None


def test_autopilot_goes_on_as_soon_as_nothing_hinders_it(stage):
    run = stage.launch(mode="autopilot", test="true").end(tree="a").end()
    anchor = Anchor(tree="a", side="new", path="a", line=1, text="a")
    thread = stage.do(review.open_thread, run.id, anchor, "Why?")
    assert "No admin" in why_autopilot_waits(stage, run)
    stage.change(allow_autopilot=True)
    assert "thread" in why_autopilot_waits(stage, run) and run.status == "needs_input"

    assert run.do(review.resolve, thread).land().status == "done"


def test_autopilot_passes_no_gate_after_a_check_that_failed(stage):
    stage.change(allow_autopilot=True, mode="autopilot")
    fails = command("fails", "false", {"success": "done", "failure": "done"}, "check")
    run = stage.launch(work("passes"), command("passes", "true", "fails", "check"), fails)
    assert run.end(tree="a").end().fail().request.question.kind == "review"
    assert why_autopilot_waits(stage, run) == "fails does not pass."
