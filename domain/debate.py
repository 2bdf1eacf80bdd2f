"""One round of a consensus node, in the form in which it is shown to a person."""

from typing import Literal

from domain.values import Value

EXCERPT_MAX = 1500


class Check(Value):
    """The next participant's review of a draft. A review that failed to run is no disagreement."""

    verifier: str
    run: str | None = None
    state: Literal["agrees", "disagrees", "failed"]
    disputed: tuple[str, ...] = ()
    words: str = ""
    """The verifier's critique, or the reason why there is none."""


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
