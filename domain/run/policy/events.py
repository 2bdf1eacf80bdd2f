"""The events of a Run's mode, grants and network."""

from domain.network import Traffic
from domain.policy.modes import Mode
from domain.values import Actor, Event


class ModeChanged(Event):
    """The Run's approval mode was overridden. From here on, the new mode holds for every node."""

    kind = "run.mode_changed"
    mode: Mode


class ModeCapped(Event):
    """The mode of the Run's parent changed, and with it the laxest mode that this Run may use."""

    kind = "run.mode_capped"
    ceiling: Mode


class GrantGiven(Event):
    kind = "run.grant_given"
    scope: str
    by: Actor
    request: str


class GrantRevoked(Event):
    kind = "run.grant_revoked"
    scope: str


class SecretGiven(Event):
    kind = "run.secret_given"
    name: str


class HostDecided(Event):
    """A person allowed or denied a host for the rest of the Run."""

    kind = "run.host_decided"
    host: str
    allowed: bool
    reason: str = ""


class TrafficRecorded(Event):
    """Connections from the Run's sandboxes, in addition to those recorded before."""

    kind = "run.traffic_recorded"
    traffic: tuple[Traffic, ...]
    sequence: int
    """The report's place in the host's journal, so that a repeated report is not counted twice."""


PolicyEvent = (
    ModeChanged | ModeCapped | GrantGiven | GrantRevoked | SecretGiven | HostDecided
    | TrafficRecorded
)  # fmt: skip
