"""One round of a consensus, as a person is shown it."""

from typing import Literal

from domain.values import Value

EXCERPT_MAX = 1500


class Check(Value):
    """What the next participant made of a draft. A technical failure is no disagreement."""

    verifier: str
    run: str | None = None
    state: Literal["agrees", "disagrees", "failed"]
    disputed: tuple[str, ...] = ()
    words: str = ""
    """Its critique, or why there is none."""


class Draft(Value):
    participant: str
    runner: str
    run: str | None
    state: Literal["complete", "partial", "unavailable"]
    cause: str = ""
    text: str
    check: Check | None = None


class Debate(Value):
    round: int
    drafts: tuple[Draft, ...]

    @property
    def is_agreed(self) -> bool:
        return all(each.check and each.check.state == "agrees" for each in self.drafts)

    @property
    def is_disputed(self) -> bool:
        return any(each.check and each.check.state == "disagrees" for each in self.drafts)
