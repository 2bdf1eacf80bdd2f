"""The queue of Runs that wait for a slot on a host.

Every launch, resume and recovery passes through it.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, assert_never, get_args

from domain.fleet import Fleet, Needs
from domain.values import Event, Stream, Value, without

CappedPool = Literal["slots", "agents"]
"""The pools that have a limit. Standalone agents use `agents`, and all other Runs use `slots`.
Neither pool lends to the other.
"""
Pool = Literal[CappedPool, "git"]
"""Work on branches uses the `git` pool, which has no limit and so never waits behind agents."""
Caps = Mapping[CappedPool, int]
Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)


class Claim(Value):
    """A Run's request for a slot: what decides its place in the queue, and which hosts suit it."""

    resuming: bool
    priority: Priority
    launched: datetime
    pool: CappedPool = "slots"
    needs: Needs = Needs()

    @property
    def rank(self) -> tuple[bool, int, datetime]:
        """The sort key of the queue: resumed Runs first, then by priority, then oldest first."""
        return not self.resuming, PRIORITIES.index(self.priority), self.launched


class RunEnqueued(Event):
    kind = "admission.enqueued"
    run: str
    claim: Claim


class RunAdmitted(Event):
    kind = "admission.admitted"
    run: str
    pool: Pool
    host: str


class RunReleased(Event):
    kind = "admission.released"
    run: str


AdmissionEvent = RunEnqueued | RunAdmitted | RunReleased


@dataclass(frozen=True)
class Admission:
    holders: dict[str, Pool] = field(default_factory=dict)
    """The pool in which each admitted Run holds a slot, by Run id."""
    hosts: dict[str, str] = field(default_factory=dict)
    """The host of each admitted Run, by Run id."""
    claims: dict[str, Claim] = field(default_factory=dict)
    """The Runs that are still waiting, by Run id."""

    @property
    def load(self) -> Counter[str]:
        """The number of slots in use on each host."""
        return Counter(self.hosts[run] for run, pool in self.holders.items() if pool != "git")

    @property
    def queue(self) -> list[str]:
        return sorted(self.claims, key=lambda run: self.claims[run].rank)

    def queue_of(self, pool: Pool) -> list[str]:
        return [run for run in self.queue if self.claims[run].pool == pool]

    def next_to_admit(self, caps: Caps, fleet: Fleet) -> tuple[str, str] | None:
        """Returns the first queued Run that has a free slot and a suitable host, and that host."""
        held = Counter(self.holders.values())
        free, load = [pool for pool, cap in caps.items() if held[pool] < cap], self.load
        for run in self.queue if free else ():
            claim = self.claims[run]
            if claim.pool in free and (host := fleet.place(claim.needs, load)):
                return run, host
        return None


def admit(
    admission: Admission, run: str, pool: Pool, claim: Claim, caps: Caps, fleet: Fleet
) -> list[AdmissionEvent]:
    """Admits a Run if it is first in the queue and there is room. Otherwise it stays queued."""
    if admission.holders.get(run) == pool:
        return []
    enqueued = RunEnqueued(run=run, claim=claim)
    joining: list[AdmissionEvent] = [] if admission.claims.get(run) == claim else [enqueued]
    queued = evolve(admission, enqueued) if joining else admission
    first = (run, claim.needs.host) if pool == "git" else queued.next_to_admit(caps, fleet)
    if first and first[0] == run:
        return [RunAdmitted(run=run, pool=pool, host=first[1])]
    return joining


def release(admission: Admission, run: str) -> list[AdmissionEvent]:
    return [RunReleased(run=run)] if run in admission.holders or run in admission.claims else []


def evolve(admission: Admission, event: AdmissionEvent) -> Admission:
    holders, hosts = without(admission.holders, event.run), without(admission.hosts, event.run)
    claims = without(admission.claims, event.run)
    match event:
        case RunEnqueued():
            return Admission(holders, hosts, claims | {event.run: event.claim})
        case RunAdmitted(run=run, pool=pool, host=host):
            return Admission(holders | {run: pool}, hosts | {run: host}, claims)
        case RunReleased():
            return Admission(holders, hosts, claims)
        case _:
            assert_never(event)


ADMISSION = Stream("admission", Admission, evolve, Admission())
