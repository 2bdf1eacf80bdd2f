"""What a Run does next."""

from domain.flow.graph import DONE, Demand, Gate, Node
from domain.run import evidence, readiness, routing, spending
from domain.run.context import Context
from domain.run.events import (
    AttemptStarted,
    FlowFinished,
    PromotionRefused,
    ReportAwaited,
    RunConcluded,
    RunEvent,
    Use,
    Work,
)
from domain.run.family import consensus, orchestrator
from domain.run.landing import conflicts
from domain.run.people import asking, halts, takeover
from domain.run.state import Run
from domain.run.steps import actions, dialog, gates, variables, waits

Move = Work | list[RunEvent]


def next_move(run: Run, context: Context) -> Move:
    """Work for the host, or events to append before asking again. No events means wait."""
    move = _move(run, context)
    is_held = run.takeover and not (run.job or run.halt or run.parked)
    return "remake" if run.lost and (is_held or isinstance(move, str)) else move


def _move(run: Run, context: Context) -> Move:
    if run.asking:
        return asking.move(run, run.asking)
    if run.ended or run.job or run.halt or run.parked or run.paused or run.starved:
        return []
    if run.takeover:
        return takeover.move(run.takeover)
    if run.prepared is None:
        return "prepare"
    if run.merge_due:
        return "merge"
    if run.restore:
        return "restore"
    if run.setup_unread and not run.proposed:
        return "read_setup"
    if run.attempt:
        return _next_step(run, context)
    if run.proposed:
        return []
    node = None if run.cursor == DONE else context.flow.nodes[run.cursor]
    if (node is None or node.type == "human") and (due := readiness.due_again(run)):
        return [_start(run, context.flow.nodes[due.made.node], recheck=due.made.step)]
    return _enter(run, context, node) if node else _after_the_flow(run, context)


def _enter(run: Run, context: Context, node: Node) -> list[RunEvent]:
    if node.type == "check" and node.action is None and not run.setup.test:
        return routing.route(run, context.flow, node, "success")  # No tests, so no evidence.
    for needed in node.inputs:
        if not run.artifact(needed.artifact):
            message = f"{node.id} needs the artifact {needed.artifact}, which no node has made."
            return [routing.fail("input_missing", message)]
    if node.type == "human" and (lacking := readiness.missing(run, _demands(run, context, node))):
        said = run.steps.get(lacking[0].node or "") if lacking[0].code == "no_changes" else None
        return [
            halts.blocked(
                run, context, lacking[0], context.blobs.text(said.output if said else None)
            )
        ]
    if node.type == "publish" and (unresolved := readiness.unresolved(run)):
        return [conflicts.ask(run, context, unresolved)]
    return [_start(run, node).but(past_action=run.past_action)]


def _demands(run: Run, context: Context, node: Node) -> list[Demand]:
    """A review cannot need what only a later node makes."""
    earlier = [
        each
        for each in run.launch.demands
        if "review" in each.purposes
        and each.node != node.id
        and node.id in context.flow.downstream([each.node])
    ]
    return earlier + [Demand(artifact=each.artifact, node="") for each in node.inputs]


def _start(run: Run, node: Node, recheck: int | None = None) -> AttemptStarted:
    artifacts = filter(None, map(run.artifact, variables.artifacts_read(node)))
    uses = tuple(
        Use(artifact=a.made.name, node=a.made.node, attempt=a.made.attempt) for a in artifacts
    )
    number = run.visits.get(node.id, 0) + 1
    return AttemptStarted(
        node=node.id, number=number, slot=node.slot, mode=node.mode, uses=uses, recheck=recheck
    )


def _next_step(run: Run, context: Context) -> Move:
    assert run.attempt
    node, gate = context.step(run)
    if run.attempt.step == len(node.steps):
        return actions.finish(run, context, node)
    move = _gate(run, context, gate) if gate else _action(run, context, node)
    if move == "agent" and (overrun := spending.overrun(run, context)):
        return [halts.over_budget(run, overrun)]
    uses_worktree = move == "command" and not context.is_checking(run)
    return "set_up" if uses_worktree and run.setup_due and run.setup.setup else move


def _action(run: Run, context: Context, node: Node) -> Move:
    match node.type:
        case "ai_coding" | "judge":
            return "agent"
        case "dialog":
            return dialog.move(run, context, node)
        case "orchestrator":
            assert node.delegation
            return orchestrator.move(run, context, node.delegation)
        case "consensus":
            return consensus.move(run, context, node)
        case "check" | "cli":
            return "command"
        case "human":
            return [halts.review(run, context, node)]
        case "form":
            return [halts.form(run, node)]
        case "publish":
            return "publish"
        case "wait":
            return waits.move(run, context, node)


def _gate(run: Run, context: Context, gate: Gate) -> Move:
    assert run.attempt
    match gate.kind:
        case "command_check":
            return "command"
        case "ai_judgment" | "skill_check":
            return "agent"
        case "human_review":
            words = gate.action.text(variables.lookup(run, context)) if gate.action else ""
            return [halts.gate_review(run, gate, words)]
        case "external_check":
            if not gate.blocking:
                return gates.skipped(gate)
            return [] if run.attempt.awaits else [ReportAwaited(gate=gate.id)]
        case "artifact_required":
            return gates.artifacts_required(run, context, gate) or "compare"


def _after_the_flow(run: Run, context: Context) -> Move:
    if run.launch.parent:
        return [RunConcluded()]
    if not run.finished:
        return [FlowFinished()]
    if not (blockers := readiness.blockers(run)):
        return (evidence.checked_in_the_worktree(run) or "land") if run.promotion else []
    if run.promotion:
        return [PromotionRefused(problem=blockers[0].problem)]
    if blockers[0] == readiness.unresolved(run):
        return [conflicts.ask(run, context, blockers[0])]
    if blockers[0].node:
        return [halts.blocked(run, context, blockers[0])]
    return (
        [halts.final_review(run, routing.can_rework(run, context.flow))]
        if blockers[0].code == "not_approved"
        else []
    )
