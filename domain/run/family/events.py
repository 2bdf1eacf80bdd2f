"""The events of a Run's children."""

from datetime import datetime
from typing import Literal

from domain.budget import Budget, Usage
from domain.form import Field
from domain.policy.modes import Mode
from domain.values import Digest, Event, Problem, Value


class Order(Value):
    """What a child is to do."""

    key: str
    """Its name within the attempt. The same key never makes a second child."""
    title: str
    prompt: Digest
    slot: str = ""
    flow: Digest | None = None
    """With none, it is one agent that gets the prompt."""
    mode: Mode | None = None
    read_only: bool = False
    orchestrates: bool = False
    result: tuple[Field, ...] = ()
    after: tuple[str, ...] = ()


class ChildPlanned(Event):
    kind = "run.child_planned"
    order: Order
    deadline: datetime | None = None


class ChildLaunched(Event):
    kind = "run.child_launched"
    key: str
    run: str
    prompt: Digest
    """With the results of those that it came after."""
    budget: Budget = Budget()


class ChildAsked(Event):
    """The requests that are now open in a child, and below it."""

    kind = "run.child_asked"
    run: str
    requests: tuple[str, ...]


class ChildStarved(Event):
    """The parent's side of `ShareSpent`."""

    kind = "run.child_starved"
    key: str
    usage: Usage


class ChildToppedUp(Event):
    kind = "run.child_topped_up"
    key: str
    budget: Budget


class ChildCancelled(Event):
    kind = "run.child_cancelled"
    key: str


class ChildEnded(Event):
    kind = "run.child_ended"
    key: str
    run: str | None = None
    """With none, it never started."""
    status: Literal["done", "failed", "stopped", "skipped"]
    output: Digest | None = None
    """Its last message, if it is done."""
    said: Digest | None = None
    """All the messages of its last turn."""
    values: Digest | None = None
    changes: tuple[str, str] | None = None
    """The commits before and after its work, if that changed the tree."""
    problem: Problem | None = None
    usage: Usage = Usage()
    """What its parent had not been charged yet."""
    unpriced: bool = False


class ChildrenCutOff(Event):
    kind = "run.children_cut_off"
    problem: Problem


class DescendantsCounted(Event):
    """A child has planned children of its own."""

    kind = "run.descendants_counted"
    count: int


FamilyEvent = (
    ChildPlanned | ChildLaunched | ChildAsked | ChildStarved | ChildToppedUp | ChildCancelled
    | ChildEnded | ChildrenCutOff | DescendantsCounted
)  # fmt: skip
