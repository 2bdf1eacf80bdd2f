"""One Run's way through its phases, with all that is derived from each."""

from commands.run import actions, takeover
from domain.run import readiness
from domain.run.jobs import outcomes as o
from domain.run.phase import Ended, Finished, InFlow, Proposed, TakenOver, phase
from projections.activity import activity
from projections.board import lane_of_run
from schemas.api.promotion import NewPromotion
from tests.rig import flows
from tests.upgrades.scenes.runs import THEN_REVIEW


def derived(run):
    state = run.state
    blockers = [each.code for each in readiness.blockers(state)]
    return type(phase(state)), run.status, lane_of_run(state), activity(state), *blockers


def test_status_lane_activity_and_blockers_follow_the_phase(stage):
    run = stage.launch(THEN_REVIEW, flows.human("review"))
    assert derived(run) == (InFlow, "running", "running", "work, attempt 1", "flow_unfinished")

    run.end(tree="changed")
    assert derived(run) == (
        InFlow,
        "needs_input",
        "review",
        "Waiting for review",
        "flow_unfinished",
    )

    run.answer("approve")
    assert derived(run) == (Finished, "review", "review", "Ready to promote")

    run.do(takeover.claim).end(o.HandedOver(commit="c"))
    working = "owner is working on it"
    assert derived(run) == (TakenOver, "human_working", "attention", working, "human_working")

    run.do(takeover.give_back).end(o.TakenBack(base=run.state.base, changed=False))
    run.do(actions.promote, NewPromotion(method="push"))
    run.end(o.Published(commit="pushed", tree="changed"))
    waiting = "Waiting for the branch to be merged"
    assert derived(run) == (Proposed, "waiting", "review", waiting, "awaiting_merge")

    run.do(actions.stop)
    assert derived(run) == (Ended, "stopped", None, "Stopped", "run_ended")
