"""The events of a Run's evidence."""

from typing import Literal

from domain.values import Actor, Digest, Event

Source = Literal["measured", "reported", "agent", "person", "rule"]
"""Signoff saw an exit code; an outside system or an agent said so; a person or a rule decided."""


class EvidenceRecorded(Event):
    kind = "run.evidence_recorded"
    node: str
    attempt: int
    type: Literal["check", "approval", "judgment", "gate", "artifact", "commits"]
    name: str = ""
    """Of a gate or an artifact."""
    sort: str = ""
    """That gate's or artifact's kind."""
    tree: str
    source: Source
    by: Actor | None = None
    outcome: str
    passed: bool = True
    body: Digest | None = None
    binding: Literal["tree", "merge", "none"] = "tree"
    """Whether it holds for its tree alone, for a clean merge of that too, or whatever the code."""
    required: bool = False
    """Reviews and promotion need it, for as long as its node is on the path taken."""
    guards_review: bool = False
    """Promotion needs it if its review is the last that the Run came to."""
    step: int | None = None
    """The step that makes it again by itself, if one can."""
    inherited_from: str | None = None
    in_clean_checkout: bool = False
    """Release 0.1.0 ran checks and command gates in the Run's worktree instead."""

    @property
    def ran_a_check(self) -> bool:
        """Whether Signoff itself ran a command for it. A forge's CI result is a check too."""
        return self.source == "measured" and (self.type == "check" or self.sort == "command_check")

    @property
    def key(self) -> str:
        """Later evidence with the same key supersedes it."""
        if self.type == "artifact":
            return artifact_key(self.name)
        return f"{self.node}/{self.name}" if self.name else self.node


class EvidenceStaled(Event):
    kind = "run.evidence_staled"
    keys: tuple[str, ...]
    cause: Literal["graph", "code"]
    reason: str


class EvidenceCarried(Event):
    """It also covers this conflict-free merge of its tree with the target."""

    kind = "run.evidence_carried"
    keys: tuple[str, ...]
    tree: str


def artifact_key(artifact: str) -> str:
    return f"artifact:{artifact}"


EvidenceEvent = EvidenceRecorded | EvidenceStaled | EvidenceCarried
