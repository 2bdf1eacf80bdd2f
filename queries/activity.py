"""What a Run is doing or waiting for, in a few words."""

from domain.run import readiness
from domain.run.state import Run

WORK = {
    "prepare": "Preparing the worktree",
    "restore": "Putting the worktree back",
    "read_setup": "Reading the target's set-up",
    "land": "Promoting",
    "merge": "Merging the target in",
}
WAITS = {
    "ci": "Waiting for CI",
    "pr": "Waiting for a review of the pull request",
    "timer": "Waiting until {until:%Y-%m-%d %H:%M} UTC",
    "signal": "Waiting for the signal {name}",
}


def activity(run: Run) -> str:
    if run.promoted:
        other = "" if run.promoted.as_approved else ", with another tree than the approved one"
        return f"Promoted to {run.launch.target_branch} as {run.promoted.commit[:7]}{other}"
    if run.ended == "done":
        return "It has given its result"
    if run.asked_below and not run.halt:
        return "A child needs a person"
    if run.awaits_children:
        return f"Waiting for {len(run.children)} of its children"
    if run.status == "abandoned":
        return "Abandoned"
    if run.ended or run.host_lost:
        return run.problem.message.partition("\n")[0] if run.problem else "Stopped"
    if run.job and run.job.ending == "stop":
        return "Stopping"
    if run.job and run.job.work == "remake":
        return "Making the worktree again"
    if held := run.takeover:
        if held.ending or not held.commit:
            return "Taking the work back" if held.commit else "Making the worktree ready"
        return f"{held.claim.by.name} is working on it"
    if run.halt:
        waits = {"review": "Waiting for review", "form": "Waiting for a form"}
        return waits.get(run.halt.question.kind, run.halt.question.title)
    if run.queued:
        slot = "agent slot" if run.launch.pool == "agents" else "slot"
        tasks, wanted = ", ".join(run.queued.blocked_by), run.queued.lacks or f"a free {slot}"
        return f"Blocked by {tasks}" if tasks else f"Waiting for {wanted}"
    if run.paused:
        return f"Waiting for the runner {run.runner.name}"
    if run.starved:
        return "Waiting for more of its parent's budget"
    if run.open_permissions:
        return "Parked until its request is answered" if run.parked else "Waiting for an answer"
    if run.attempt and run.attempt.awaits:
        return f"Waiting for the outside result {run.attempt.awaits}"
    if run.awaits_message_from:
        return f"Waiting for a message from {run.awaits_message_from}"
    if run.wait:
        return WAITS[run.wait.on].format(**dict(run.wait))
    if run.dialog.turn and run.dialog.closed:
        return "Finishing its turns before the dialog ends"
    if run.attempt and run.promotion:
        return f"Running {run.attempt.node} on the merge with {run.launch.target_branch}"
    if run.attempt:
        return f"{run.attempt.node}, attempt {run.attempt.number}"
    if run.job:
        return WORK.get(run.job.work, "Ending the agent")
    if run.awaits_turn:
        return f"Queued behind another promotion to {run.launch.target_branch}"
    if run.proposed:
        return f"Waiting for the {'pull request' if run.remote.pull else 'branch'} to be merged"
    return "Nothing to promote" if readiness.blockers(run) else "Ready to promote"
