"""A Run's children. Each is a Run of its own, from the parent's tree, in a worktree of its own."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import assert_never

from domain.budget import Budget
from domain.run import events as e
from domain.run.parts import folds
from domain.values import Problem, without


@dataclass(frozen=True)
class Child:
    order: e.Order
    run: str | None = None
    """Set once the child has been launched."""
    budget: Budget = Budget()
    """The child's present share, for which the parent has not been charged yet."""
    starved: bool = False
    cancelled: bool = False
    end: e.ChildEnded | None = None
    told: bool = False
    """The parent's agent has been told how the child ended."""

    @property
    def has_failed(self) -> bool:
        return bool(self.end and self.end.status != "done")


@dataclass(frozen=True)
class Family:
    """`live` and `asked_below` outlast an attempt. All else is about the current attempt."""

    live: tuple[str, ...] = ()
    """The ids of the child Runs that have not ended."""
    asked_below: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each child Run, the requests that are open in it and in its own descendants."""
    children: dict[str, Child] = field(default_factory=dict)
    """The children that the attempt has planned, by key."""
    descendants: int = 0
    failures: int = 0
    """How many children have failed in a row."""
    deadline: datetime | None = None
    cut_off: Problem | None = None
    """Why the attempt has given up on its children."""

    def planned(self, end: e.ChildEnded) -> bool:
        """Whether the child that ended is one of the current attempt's."""
        return end.key in self.children and self.children[end.key].run == end.run


@folds
def evolve(
    family: Family,
    event: e.FamilyEvent | e.JobOrdered | e.AttemptStarted | e.AttemptFinished | e.RunEnded,
) -> Family:
    children = family.children
    match event:
        case e.ChildPlanned():
            planned = _with_children(family, Child(event.order))
            return replace(planned, descendants=family.descendants + 1, deadline=event.deadline)
        case e.DescendantsCounted():
            return replace(family, descendants=family.descendants + event.count)
        case e.ChildLaunched():
            child = replace(children[event.key], run=event.run, budget=event.budget)
            return replace(_with_children(family, child), live=(*family.live, event.run))
        case e.ChildAsked():
            asked = {event.run: event.requests} if event.requests else {}
            return replace(family, asked_below=without(family.asked_below, event.run) | asked)
        case e.ChildStarved(key=key):
            return _with_children(family, replace(children[key], starved=True, budget=Budget()))
        case e.ChildToppedUp(key=key, budget=budget):
            return _with_children(family, replace(children[key], starved=False, budget=budget))
        case e.ChildCancelled():
            return _with_children(family, replace(children[event.key], cancelled=True))
        case e.ChildEnded():
            family = replace(family, live=tuple(id for id in family.live if id != event.run))
            return _child_ended(family, event) if family.planned(event) else family
        case e.ChildrenCutOff():
            return replace(family, cut_off=event.problem)
        case e.JobOrdered():
            ended = (each for each in children.values() if each.end and event.work == "agent")
            return _with_children(family, *(replace(each, told=True) for each in ended))
        case e.AttemptStarted() | e.AttemptFinished():
            return Family(family.live, family.asked_below)
        case e.RunPromoted() | e.RunConcluded() | e.RunStopped() | e.RunFailed():
            return Family(family.live, family.asked_below)
        case _:
            assert_never(event)


def _with_children(family: Family, *changed: Child) -> Family:
    return replace(family, children=family.children | {each.order.key: each for each in changed})


def _child_ended(family: Family, end: e.ChildEnded) -> Family:
    failures = {"done": 0, "failed": family.failures + 1}.get(end.status, family.failures)
    ended = replace(family.children[end.key], end=end)
    return replace(_with_children(family, ended), failures=failures)
