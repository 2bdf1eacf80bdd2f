"""What a Run does next, and where an outcome leads."""

from domain.flow.graph import DONE, Failure, Flow, Node
from domain.run import evidence, gates
from domain.run.events import (
    AttemptStarted,
    FlowFinished,
    PromotionRefused,
    Routed,
    RunEvent,
    RunFailed,
    Work,
)
from domain.run.state import Run
from domain.values import Digest, Problem


def next_move(run: Run, flow: Flow) -> Work | list[RunEvent]:
    """Work for the host, or events to append before asking again. No events means wait."""
    if run.ended or run.job or run.gate or run.parked or run.paused:
        return []
    if run.prepared is None:
        return "prepare"
    if run.attempt:
        node = flow.nodes[run.attempt.node]
        if node.type == "human":
            return [gates.review(run, node)]
        return "agent" if node.type == "ai_coding" else "command"
    if run.cursor == DONE or flow.nodes[run.cursor].type == "human":
        for check in evidence.checks(run):
            if check.stale:
                return [_start(run, check.made.node, recheck=True)]
    if run.cursor == DONE:
        return _after_the_flow(run)
    node = flow.nodes[run.cursor]
    if node.type == "check" and node.action is None and not run.setup.test:
        return route(run, flow, node, "success")  # No test command, so no evidence either.
    return [_start(run, node.id)]


def route(
    run: Run, flow: Flow, node: Node, outcome: str, feedback: Digest | None = None
) -> list[RunEvent]:
    target = node.transitions[outcome]
    if isinstance(target, Failure):
        return [RunFailed(problem=Problem(code="flow_failed", message=target.reason))]
    routed = Routed(
        source=node.id, target=target, variable=node.feedback_variable, feedback=feedback
    )
    if not (node.rework and node.is_rework(outcome)):
        return [routed]
    routed = routed.but(rework=True, resets=node.rework.resets)
    if node.rework.new_conversation:
        routed = routed.but(forgets=flow.nodes[target].conversation)
    if not is_spent(run, node, outcome):
        return follow(run, flow, routed)
    if node.rework.on_exhaustion:
        return route(run, flow, node, node.rework.on_exhaustion, feedback)
    problem = Problem(
        code="rework_limit",
        message=f"{node.id} has used its rework limit of {node.rework.max_loops}, "
        f"and would send the work back to {target} again.",
    )
    title = f"{node.id} reached its rework limit"
    labels = {"again": "Allow one more round"}
    return [gates.escalation(run, "loop_spent", title, problem, labels, {"again": routed})]


def follow(run: Run, flow: Flow, routed: Routed) -> list[RunEvent]:
    """Sends the Run back. All that was made at the target, or after it, has to be made again."""
    reason = f"{routed.source} sent the work back to {routed.target}"
    return [routed, *evidence.stale(run, flow.downstream([routed.target]), "graph", reason)]


def is_spent(run: Run, node: Node, outcome: str) -> bool:
    limit = node.rework.max_loops if node.rework else 0
    return node.is_rework(outcome) and run.loops.get(node.id, 0) >= limit


def _start(run: Run, node: str, *, recheck: bool = False) -> AttemptStarted:
    return AttemptStarted(node=node, number=run.visits.get(node, 0) + 1, recheck=recheck)


def _after_the_flow(run: Run) -> Work | list[RunEvent]:
    if not run.finished:
        return [FlowFinished()]
    blockers = evidence.blockers(run)
    if run.promoter:
        return [PromotionRefused(problem=blockers[0])] if blockers else "land"
    for check in evidence.checks(run):
        if not check.made.passed:
            node = check.made.node
            problem = Problem(
                code="check_failed",
                message=f"{node} does not pass on the code as it is now, so it cannot be promoted.",
            )
            labels = {"reenter": f"Continue the Flow from {node}"}
            routes = {"reenter": Routed(source=gates.FINAL_REVIEW, target=node, resets=(node,))}
            return [
                gates.escalation(run, "check_failed", f"{node} failed", problem, labels, routes)
            ]
    return [] if evidence.approval(run) or run.unchanged else [gates.review(run, None)]
