"""Relations between tasks. Each relation is recorded in the streams of both its tasks."""

from collections.abc import Callable, Iterable
from typing import Literal

from domain.refusals import Invalid, Refusal
from domain.values import Value, derived_id

RelationKind = Literal["blocks", "depends_on", "requires", "parent_of", "duplicate_of"]
RELATIONS_MAX, RELATIONS_TO_MAX = 100, 1000
WAITING: tuple[RelationKind, ...] = ("blocks", "depends_on", "requires")


class Relation(Value):
    """A relation reads from left to right, as in "`source` blocks `target`"."""

    source: str
    kind: RelationKind
    target: str

    @property
    def id(self) -> str:
        return derived_id(self.source, self.kind, self.target)[:8]

    @property
    def arrow(self) -> tuple[str, str]:
        """The two tasks as a directed edge.

        For a kind that makes a task wait, that task is first.
        """
        return (self.target, self.source) if self.kind == "blocks" else (self.source, self.target)

    @property
    def waiter(self) -> str | None:
        return self.arrow[0] if self.kind in WAITING else None

    def other(self, task: str) -> str:
        return self.target if task == self.source else self.source


def require_no_cycle(new: Relation, relations_of: Callable[[str], Iterable[Relation]]) -> None:
    """Refuses a relation that would close a loop.

    Tasks cannot wait on each other in a loop, through any mix of `blocks`, `depends_on` and
    `requires`. The refusal does not name the tasks in the loop, as the caller may not see them all.
    """
    start, end = new.arrow
    if start == end:
        raise Invalid("self_relation", "A task cannot be related to itself. Name another.")
    family = WAITING if new.kind in WAITING else (new.kind,)
    seen, ahead = {end}, [end]
    while ahead:
        here = ahead.pop()
        arrows = (each.arrow for each in relations_of(here) if each.kind in family)
        found = {to for tail, to in arrows if tail == here} - seen
        if start in found:
            raise Refusal("relation_cycle", "That would close a cycle. Remove a relation first.")
        seen |= found
        ahead += found
