"""A Run's evidence: the latest record for each key, oldest first."""

from dataclasses import dataclass, replace
from typing import assert_never

from domain.run import events as e
from domain.run.parts import folds
from domain.values import without


@dataclass(frozen=True)
class Evidence:
    made: e.EvidenceRecorded
    stale: e.EvidenceStaled | None = None
    carried_to: str | None = None
    """The conflict-free merge of its tree with the target, which it also covers."""

    @property
    def covers(self) -> str:
        return self.carried_to or self.made.tree

    @property
    def left_behind(self) -> bool:
        """The Run went back to before this evidence, and has not come this way again."""
        return bool(self.stale and self.stale.cause == "graph")


@folds
def evolve(evidence: dict[str, Evidence], event: e.EvidenceEvent) -> dict[str, Evidence]:
    match event:
        case e.EvidenceRecorded():
            return without(evidence, event.key) | {event.key: Evidence(event)}
        case e.EvidenceStaled():
            return evidence | {key: replace(evidence[key], stale=event) for key in event.keys}
        case e.EvidenceCarried(tree=tree):
            return evidence | {key: replace(evidence[key], carried_to=tree) for key in event.keys}
        case _:
            assert_never(event)
