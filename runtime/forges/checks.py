"""Sums up the CI checks of one commit."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from domain.forge import Ci
from domain.values import shorten
from runtime.forges.api import Reply

LINES_MAX = 100

State = Literal["failure", "pending", "cancelled", "success", "none"]
WORST_FIRST: tuple[State, ...] = ("failure", "pending", "cancelled", "success", "none")
STATES: dict[str, State] = {
    "success": "success",
    **dict.fromkeys(("failure", "failed", "error", "timed_out", "startup_failure"), "failure"),
    **dict.fromkeys(("cancelled", "canceled", "stale"), "cancelled"),
    **dict.fromkeys(("skipped", "neutral", "warning"), "none"),
}
"""The results that the three forges report. Any other means that the check has yet to finish."""


class Attempt(Reply):
    id: int


A = TypeVar("A", bound=Attempt)


@dataclass(frozen=True)
class Check:
    name: str
    result: str
    link: str | None
    counts: bool = True

    @property
    def state(self) -> State:
        return STATES.get(self.result, "pending") if self.counts else "none"

    @property
    def line(self) -> str:
        result = self.result if self.counts else f"{self.result} (not required)"
        words = f"{shorten(self.name, 200)}: {result} {self.link or ''}"
        return shorten(" ".join(words.split()), 600)


def latest(attempts: Iterable[A], check: Callable[[A], Hashable]) -> list[A]:
    oldest_first = sorted(attempts, key=lambda attempt: attempt.id)
    return list({check(attempt): attempt for attempt in oldest_first}.values())


def sum_up(checks: Iterable[Check]) -> Ci:
    ordered = sorted(checks, key=lambda check: (WORST_FIRST.index(check.state), check.name))
    lines = [check.line for check in ordered[:LINES_MAX]]
    if len(ordered) > LINES_MAX:
        lines.append(f"and {len(ordered) - LINES_MAX} more")
    return Ci(state=ordered[0].state if ordered else "none", words="\n".join(lines))
