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
    """The child's name within the attempt. The same key never makes a second child."""
    title: str
    prompt: Digest
    slot: str = ""
    flow: Digest | None = None
    """The revision of the child's Flow. `None` means one agent that gets the prompt."""
    mode: Mode | None = None
    read_only: bool = False
    orchestrates: bool = False
    result: tuple[Field, ...] = ()
    after: tuple[str, ...] = ()
    """The keys of the children that have to succeed before this one starts."""


class ChildPlanned(Event):
    kind = "run.child_planned"
    order: Order
    deadline: datetime | None = None


class ChildLaunched(Event):
    kind = "run.child_launched"
    key: str
    run: str
    prompt: Digest
    """The order's prompt, followed by the results of the children that this one came after."""
    budget: Budget = Budget()


class ChildAsked(Event):
    """The open requests of a child, or of its descendants, have changed."""

    kind = "run.child_asked"
    run: str
    requests: tuple[str, ...]


class ChildStarved(Event):
    """A child has spent its share of the budget. This is the parent's side of `ShareSpent`."""

    kind = "run.child_starved"
    key: str
    usage: Usage


class ChildToppedUp(Event):
    """A child that had spent its share of the budget got a new share."""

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
    """`None` if the child never started."""
    status: Literal["done", "failed", "stopped", "skipped"]
    output: Digest | None = None
    """The child's last message, if it is done."""
    said: Digest | None = None
    """All the messages of the child's last turn."""
    values: Digest | None = None
    changes: tuple[str, str] | None = None
    """The commits before and after the child's work, if it changed the tree."""
    problem: Problem | None = None
    usage: Usage = Usage()
    """The child's usage for which the parent had not been charged yet."""
    unpriced: bool = False


class ChildrenCutOff(Event):
    """The attempt gave up on its children, because too many failed or their time ran out."""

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
