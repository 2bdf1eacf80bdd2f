"""Interrupting an agent, restarting a node, and retrying after a technical fault."""

from commands.run import actions
from domain.run.jobs import outcomes as o
from tests.rig.flows import agent, command, human, work
from tests.rig.stage import Stage, refused

REWIND = "rewind-to-node-checkpoint"


def interrupt(run):
    return run.do(actions.interrupt).end(o.Parked(), "half done")


def at_work(stage):
    """Returns a Run whose agent has begun, after a command and a check."""
    nodes = [command("first", "make", "check"), command("check", "true", "work", "check")]
    run = stage.launch(*nodes, work("review"), human("review"))
    return run.end(tree="first").end().open_session()


def test_an_interrupt_withdraws_the_request_and_resume_continues_the_conversation(stage):
    permission = (run := at_work(stage)).ask("make")
    run.do(actions.interrupt).do(actions.interrupt)
    assert run.order.reason == "interrupt"
    with refused("no_longer_pending"):
        permission.answer("allow")

    run.end(o.Parked())
    assert run.request.options == ["resume", "restart", "restart_from", "stop"]
    run.answer("resume")
    assert (run.work.session, run.state.progress.visits["work"]) == ("session", 1)
    assert "was interrupted" in run.prompt


def test_a_judge_can_be_interrupted_and_resumed(stage):
    run = stage.launch(agent("judge", "", type="judge")).open_session()
    assert interrupt(run).answer("resume").work.session == "session"


def test_a_restart_needs_confirmation_to_discard_and_resets_once(stage):
    request = (run := interrupt(at_work(stage))).request
    how = {"text": "Use tabs", "values": {"workspace": REWIND}}
    with refused("confirmation_needed"):
        request.answer("restart", **how)

    request.answer("restart", **how, confirm=True)
    assert run.work.commit == "commit-of-first"
    job = run.end(tree="first").job
    request.answer("restart", **how, confirm=True)
    assert (run.job, run.work.session) == (job, None)
    assert run.prompt.endswith("Use tabs")


def test_a_restart_from_an_earlier_node_stales_what_follows_it(stage):
    run = interrupt(at_work(stage)).answer("restart_from", values={"target": "first"})
    assert run.node == "first"
    assert run.state.evidence["check"].stale.reason == "the Run was restarted from first"
    assert run.end().end().evidence == {"check": "passed"}


def test_restarts_have_their_own_cap():
    run = interrupt(at_work(Stage(operator_restarts=1))).answer("restart")
    assert interrupt(run).request.options == ["resume", "stop"]


def test_only_agents_are_interrupted(stage):
    with refused("not_interruptible"):
        stage.launch(command("slow", "sleep 600")).do(actions.interrupt)


def test_a_node_that_finished_as_the_interrupt_came_is_not_rewound(stage):
    run = stage.launch(test="true").do(actions.interrupt).end(tree="a").end()
    assert (run.request.question.kind, run.state.tree) == ("review", "a")
    assert run.evidence == {"check": "passed"}


def test_a_technical_fault_is_retried_as_often_as_the_policy_says(stage):
    retry = {"attempts": 3, "on_errors": ["ACP_PROTOCOL"], "workspace": REWIND}
    run = stage.launch(work("done", retry_policy=retry))
    for _ in range(2):
        assert run.crash(tree="litter").work.commit == "commit-of-base"
        run.end(tree="base")
    assert run.crash().status == "crashed"


def test_a_fault_that_the_policy_does_not_name_is_not_retried(stage):
    run = stage.launch(work("done", retry_policy={"attempts": 3, "on_errors": ["SPAWN"]}))
    assert run.crash().status == "crashed"


def test_a_command_that_was_cut_off_runs_again_only_with_consent(stage):
    run = stage.launch(command("deploy", "make deploy"))
    with refused("not_crashed"):
        run.do(actions.recover)
    run.crash("host_died")
    with refused("rerun_needs_consent"):
        run.do(actions.recover)
    assert run.answer("rerun").work.script == "make deploy"


def test_a_restart_cannot_jump_ahead_past_a_check(stage):
    run = stage.launch(test="true").end(tree="a").end().answer("rework")
    with refused("option_not_offered"):
        interrupt(run).answer("restart_from", values={"target": "review"})


def test_a_restart_from_an_earlier_node_cannot_name_a_later_one(stage):
    with refused("invalid_values"):
        interrupt(at_work(stage)).answer("restart_from", values={"target": "review"})
