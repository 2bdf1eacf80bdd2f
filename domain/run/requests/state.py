"""The requests that a Run is waiting on. Each request also has a stream of its own."""

from dataclasses import dataclass, field, replace
from typing import assert_never

from domain.run import events as e
from domain.run.parts import folds
from domain.values import without


@dataclass(frozen=True)
class Requests:
    halt: e.RunHalted | None = None
    """The Run's own question to a person, such as a review. The Flow waits for the answer."""
    halts: int = 0
    permissions: dict[str, e.PermissionTracked] = field(default_factory=dict)
    """The unsettled requests of the Run's jobs, by id.

    These are permissions, but also questions, secrets and hosts. The stored event calls them all
    permissions.
    """

    @property
    def open_permissions(self) -> list[str]:
        return [id for id, each in self.permissions.items() if each.standing == "open"]


@folds
def evolve(requests: Requests, event: e.RequestsEvent) -> Requests:
    match event:
        case e.RunHalted():
            return replace(requests, halt=event, halts=requests.halts + 1)
        case e.HaltLifted():
            return replace(requests, halt=None)
        case e.PermissionTracked(standing="settled"):
            return replace(requests, permissions=without(requests.permissions, event.request))
        case e.PermissionTracked():
            return replace(requests, permissions=requests.permissions | {event.request: event})
        case _:
            assert_never(event)
