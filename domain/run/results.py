"""What the end of a job means for its Run."""

from typing import assert_never

from domain.flow.graph import Flow, Node
from domain.run import events as e
from domain.run import gates, routing
from domain.run import outcomes as o
from domain.run.state import Job, Run
from domain.values import Digest, Problem, Value, shorten

HOST_DIED = ("host_died", "journal_lost")


class Remains(Value):
    """What a job printed or said."""

    output: Digest | None = None
    log: Digest | None = None
    last_words: str = ""


def conclude(
    run: Run, flow: Flow, job: Job, outcome: o.Outcome, remains: Remains
) -> list[e.RunEvent]:
    """`run` already has the job's end, and the tree that it left."""
    if job.ending == "stop" or isinstance(outcome, o.Stopped):
        return [e.RunStopped()]
    match outcome:
        case o.Prepared():
            return [e.WorktreePrepared(prepared=outcome)]
        case o.SetupChanged():
            return [_ask_for_trust(run, outcome)]
        case o.Finished():
            assert run.attempt
            node = flow.nodes[run.attempt.node]
            if node.type == "ai_coding":
                return _turn_ended(run, flow, node, remains)
            return _command_exited(run, flow, node, outcome.exit_code, remains)
        case o.Failed():
            if job.work == "land":
                return [e.PromotionRefused(problem=outcome.problem)]
            return [e.RunFailed(problem=outcome.problem)]
        case o.Parked() if job.work == "agent":
            return [e.AgentParked()]
        case o.Parked() | o.Crashed():
            return _cut_off(run, flow, job, outcome)
        case o.RunnerUnavailable():
            return [e.RunPaused(problem=outcome.problem)]
        case o.TargetMerged():
            return [e.BaseMoved(base=outcome.base)]
        case o.Landed():
            return [e.RunPromoted(commit=outcome.commit, tree=outcome.tree)]
        case _:
            assert_never(outcome)


def _ask_for_trust(run: Run, changed: o.SetupChanged) -> e.GateOpened:
    lines = (f"{key}: {value}" for key, value in changed.setup if value is not None)
    problem = Problem(
        code="setup_not_trusted",
        message="The repository's .signoff.yaml has changed. It now says:\n" + "\n".join(lines),
    )
    title = "Trust the changed project set-up?"
    return gates.escalation(run, "setup_changed", title, problem, {"trust": "Trust it"})


def _cut_off(run: Run, flow: Flow, job: Job, outcome: o.Parked | o.Crashed) -> list[e.RunEvent]:
    """Work that is safe to repeat is simply ordered again after a planned shut-down."""
    unsafe = job.work == "command" and run.attempt and not flow.nodes[run.attempt.node].retry_safe
    if (
        job.work == "land"
        and isinstance(outcome, o.Crashed)
        and outcome.problem.code not in HOST_DIED
    ):
        return [e.PromotionRefused(problem=outcome.problem)]
    if job.work == "land" or (isinstance(outcome, o.Parked) and not unsafe):
        return []
    problem = Problem(code="cut_off", message="Signoff was shut down.")
    if isinstance(outcome, o.Crashed):
        problem = outcome.problem
    if not unsafe:
        return [
            gates.escalation(
                run, "crashed", "The work was cut off", problem, {"recover": "Recover"}
            )
        ]
    warning = " The command may have partly run, and its node is not marked retry_safe."
    problem = problem.but(message=problem.message + warning)
    labels = {"rerun": "Run the command again"}
    return [gates.escalation(run, "crashed", "A command was cut off", problem, labels)]


def _turn_ended(run: Run, flow: Flow, node: Node, remains: Remains) -> list[e.RunEvent]:
    finished = e.AttemptFinished(node=node.id, outcome="success", output=remains.output)
    ahead = [flow.nodes[id] for id in flow.downstream(node.onward)]
    onward = node.transitions["success"]
    can_change = any(each.type in ("ai_coding", "cli") for each in ahead)
    if not run.unchanged or can_change or not isinstance(onward, str):
        return [finished, *routing.route(run, flow, node, "success")]
    said = shorten(remains.last_words, 2000) or "(nothing)"
    problem = Problem(code="no_changes", message=f"The agent changed nothing. It said:\n{said}")
    labels = {"again": "Try again", "continue": "Continue with no changes"}
    routes = {
        "again": e.Routed(source=node.id, target=node.id),
        "continue": e.Routed(source=node.id, target=onward),
    }
    title = "The agent changed nothing"
    return [finished, gates.escalation(run, "no_changes", title, problem, labels, routes)]


def _command_exited(
    run: Run, flow: Flow, node: Node, exit_code: int, remains: Remains
) -> list[e.RunEvent]:
    assert run.attempt
    outcome = "failure" if exit_code else "success"
    events: list[e.RunEvent] = [
        e.AttemptFinished(node=node.id, outcome=outcome, output=remains.output, exit_code=exit_code)
    ]
    if node.type == "check":
        events.append(
            e.EvidenceRecorded(
                node=node.id,
                attempt=run.attempt.number,
                type="check",
                tree=run.tree,
                outcome=outcome,
                passed=_passes(run, node, outcome),
            )
        )
    if run.attempt.recheck:
        return events
    if outcome not in node.transitions:
        message = f"{node.id} exited with code {exit_code}.\n{remains.last_words[-2000:]}"
        return [*events, e.RunFailed(problem=Problem(code="command_failed", message=message))]
    feedback = remains.log if exit_code else None
    return events + routing.route(run.after(events), flow, node, outcome, feedback)


def _passes(run: Run, node: Node, outcome: str) -> bool:
    """A failure passes only where the Flow goes on from it, as from a fork in the road."""
    assert run.attempt
    if run.attempt.recheck:
        replaced = run.evidence[node.id].made
        return outcome == (replaced.outcome if replaced.passed else "success")
    goes_on = isinstance(node.transitions.get(outcome), str) and not node.is_rework(outcome)
    return outcome == "success" or goes_on
