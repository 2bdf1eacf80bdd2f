"""The mode, grants, secrets and hosts that people have decided for one Run."""

from dataclasses import dataclass, field, replace
from typing import assert_never

from domain.network import Traffic, added_up
from domain.policy.modes import Mode
from domain.run import events as e
from domain.run.parts import folds
from domain.values import appended, without


@dataclass(frozen=True)
class RunPolicy:
    mode: Mode | None = None
    """Set when a person overrides the Run's approval mode."""
    ceiling: Mode = "autopilot"
    """The laxest mode that the Run may use. A child is never laxer than its parent."""
    grants: dict[str, e.GrantGiven] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    """The names of the secrets that the agent has been given."""
    hosts_decided: dict[str, e.HostDecided] = field(default_factory=dict)
    traffic: tuple[Traffic, ...] = ()


@folds
def evolve(policy: RunPolicy, event: e.PolicyEvent) -> RunPolicy:
    match event:
        case e.ModeChanged():
            return replace(policy, mode=event.mode)
        case e.ModeCapped():
            return replace(policy, ceiling=event.ceiling)
        case e.GrantGiven():
            return replace(policy, grants=policy.grants | {event.scope: event})
        case e.GrantRevoked():
            return replace(policy, grants=without(policy.grants, event.scope))
        case e.SecretGiven():
            return replace(policy, secrets=appended(policy.secrets, event.name))
        case e.HostDecided():
            return replace(policy, hosts_decided=policy.hosts_decided | {event.host: event})
        case e.TrafficRecorded():
            return replace(policy, traffic=added_up((*policy.traffic, *event.traffic)))
        case _:
            assert_never(event)
