"""What a Run's agents may do unasked, and what they did."""

from domain.network import Traffic
from domain.policy.modes import Mode
from domain.values import Actor, Digest, Event


class ModeChanged(Event):
    """From here on it holds for every node."""

    kind = "run.mode_changed"
    mode: Mode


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


class CalledUnasked(Event):
    """The agent reported a tool call for which it had asked no permission."""

    kind = "run.called_unasked"
    title: str
    action: Digest
    status: str
    sequence: int
    """Its place in the host's journal, which tells a repeated report from a repeated call."""
