"""How work reaches a target branch, and the queue of promotions to each."""

from dataclasses import dataclass
from typing import Literal, assert_never

from domain.values import Event, Stream, derived_id

Method = Literal["merge", "squash", "push", "pull_request"]
DEFAULT_METHOD: Method = "squash"
"""The method of a new project. Only `merge` keeps a Run's own commits. The other methods make one
commit of the approved tree.
"""
REMOTE: tuple[Method, ...] = ("push", "pull_request")
"""The methods whose target is the remote's branch, into which somebody else merges."""


class QueueJoined(Event):
    kind = "target.queue_joined"
    run: str


class QueueLeft(Event):
    kind = "target.queue_left"
    run: str


TargetEvent = QueueJoined | QueueLeft


@dataclass(frozen=True)
class Target:
    queue: tuple[str, ...] = ()
    """The Runs that wait to be promoted. The first keeps its turn during its checks, so that no
    other promotion makes them stale.
    """


def target_id(project: str, branch: str) -> str:
    return derived_id(project, "target", branch)


def evolve(target: Target, event: TargetEvent) -> Target:
    match event:
        case QueueJoined():
            return Target(queue=(*target.queue, event.run))
        case QueueLeft():
            return Target(queue=tuple(run for run in target.queue if run != event.run))
        case _:
            assert_never(event)


TARGET = Stream("target", Target, evolve, Target())
