"""What a Run's decisions need beyond its own state."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from domain.budget import Usage
from domain.flow.graph import Flow, Gate, Node
from domain.review import Review
from domain.run.state import Run
from domain.values import Digest


class Blobs(Protocol):
    def keep(self, body: bytes) -> Digest: ...

    def keep_text(self, text: str) -> Digest | None: ...

    def text(self, name: Digest | None) -> str: ...


@dataclass(frozen=True)
class Context:
    flow: Flow
    blobs: Blobs
    now: datetime
    other_runs: Usage = Usage()
    """What the task's other Runs have used."""
    restarts_max: int = 10
    review: Review = Review()

    def is_checking(self, run: Run) -> bool:
        """Whether the present step is a check or a gate. Their commands run in clean checkouts."""
        node, gate = self.step(run)
        return bool(gate) or node.type == "check"

    def step(self, run: Run) -> tuple[Node, Gate | None]:
        """The node that the Run is at, and its gate if the action is not the present step."""
        assert run.attempt
        node = self.flow.nodes[run.attempt.node]
        return node, node.steps[run.attempt.step] if run.attempt.step < len(node.steps) else None
