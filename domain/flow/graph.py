"""Nodes and the transitions between them."""

from collections.abc import Iterable
from typing import Literal

from domain.flow.template import Template
from domain.request import Criticality
from domain.values import Value

DONE = "done"
NodeType = Literal["ai_coding", "check", "cli", "human"]


class Failure(Value):
    """A transition that ends the Run as failed."""

    reason: str


class Rework(Value):
    targets: tuple[str, ...]
    max_loops: int
    on_exhaustion: str | None = None
    resets: tuple[str, ...] = ()
    new_conversation: bool = False


class Node(Value):
    id: str
    type: NodeType
    action: Template | None = None
    """The prompt or command. A check with none runs the project's test command."""
    transitions: dict[str, str | Failure]
    rework: Rework | None = None
    feedback_variable: str | None = None
    decisions: tuple[str, ...] = ()
    criticality: Criticality = "medium"
    timeout_seconds: float = 300
    retry_safe: bool = False
    conversation: str | None = None
    """Agent nodes that name the same conversation continue it. With none, each visit is new."""

    def is_rework(self, outcome: str) -> bool:
        return bool(self.rework and self.transitions.get(outcome) in self.rework.targets)

    @property
    def onward(self) -> list[str]:
        """Where it can lead without a rework or takeover transition."""
        return [
            target
            for outcome, target in self.transitions.items()
            if isinstance(target, str) and outcome != "takeover" and not self.is_rework(outcome)
        ]

    def approves(self, decision: str) -> bool:
        """A person's decision approves the work if it sends it onward and is not named as a no."""
        return (
            isinstance(self.transitions.get(decision), str)
            and not self.is_rework(decision)
            and not decision.lower().startswith(("reject", "deny", "decline", "rework", "abort"))
        )


class Flow(Value):
    name: str
    summary: str = ""
    nodes: dict[str, Node]
    """In the file's order. The first is the entry."""

    @property
    def entry(self) -> str:
        return next(iter(self.nodes))

    def downstream(self, starts: Iterable[str]) -> set[str]:
        """The given nodes and all that they lead on to."""
        found: set[str] = set()
        ahead = list(starts)
        while ahead:
            if (node := ahead.pop()) in self.nodes and node not in found:
                found.add(node)
                ahead += self.nodes[node].onward
        return found
