"""The questions that a Run puts to people."""

from collections.abc import Mapping

from domain.flow.graph import Node
from domain.request import Option, Question
from domain.run.events import GateOpened, GateReason, Routed
from domain.run.state import Run
from domain.values import Problem, derived_id

FINAL_REVIEW = "final review"
"""Stands for a node in the review that opens when no node's approval covers the code."""
STOP = "stop"


def review(run: Run, node: Node | None) -> GateOpened:
    options = [Option(id="approve", kind="approve", label="Approve"), _stop()]
    if node:
        options = [_decision(node, decision) for decision in node.decisions]
    question = Question(
        kind="review",
        title=run.launch.title,
        options=tuple(options),
        node=node.id if node else FINAL_REVIEW,
        criticality=node.criticality if node else "medium",
        tree=run.tree,
    )
    return GateOpened(request=_next_id(run), reason="review", question=question)


def escalation(
    run: Run,
    reason: GateReason,
    title: str,
    problem: Problem,
    labels: Mapping[str, str],
    routes: Mapping[str, Routed] | None = None,
) -> GateOpened:
    """An option with no route lets the Run go on from where it stands. Stop is always offered."""
    offered = (Option(id=id, kind="proceed", label=label) for id, label in labels.items())
    question = Question(
        kind="escalation",
        title=title,
        options=(*offered, _stop()),
        node=run.attempt.node if run.attempt else None,
        criticality="high",
        problem=problem,
    )
    return GateOpened(
        request=_next_id(run), reason=reason, question=question, routes=dict(routes or {})
    )


def _decision(node: Node, decision: str) -> Option:
    kind = "approve" if node.approves(decision) else "reject"
    label = decision.replace("_", " ").capitalize()
    return Option(id=decision, kind="rework" if node.is_rework(decision) else kind, label=label)


def _stop() -> Option:
    return Option(id=STOP, kind="stop", label="Stop the Run")


def _next_id(run: Run) -> str:
    return derived_id(run.id, "gate", run.gates)
