"""Which Runs may have work, and where. Every launch, resume and recovery passes through here."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, assert_never, get_args

from domain.fleet import Fleet, Needs
from domain.values import Event, Stream, Value, without

CappedPool = Literal["slots", "agents"]
"""Standalone agents have slots of their own. Neither pool lends to the other."""
Pool = Literal[CappedPool, "git"]
"""Agents and commands are capped. Work on branches never waits behind them."""
Caps = Mapping[CappedPool, int]
Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)


class Claim(Value):
    resuming: bool
    priority: Priority
    launched: datetime
    pool: CappedPool = "slots"
    needs: Needs = Needs()

    @property
    def rank(self) -> tuple[bool, int, datetime]:
        """Work that has begun goes before new work; then by priority, then by age."""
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
    hosts: dict[str, str] = field(default_factory=dict)
    """The host on which each holder works."""
    claims: dict[str, Claim] = field(default_factory=dict)

    @property
    def load(self) -> Counter[str]:
        return Counter(self.hosts[run] for run, pool in self.holders.items() if pool != "git")

    @property
    def queue(self) -> list[str]:
        return sorted(self.claims, key=lambda run: self.claims[run].rank)

    def queue_of(self, pool: Pool) -> list[str]:
        return [run for run in self.queue if self.claims[run].pool == pool]

    def next_to_admit(self, caps: Caps, fleet: Fleet) -> tuple[str, str] | None:
        """The first Run whose pool has a free slot and that a host can take, with that host."""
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
    if admission.holders.get(run) == pool:
        return []
    enqueued = RunEnqueued(run=run, claim=claim)
    joining: list[AdmissionEvent] = [] if admission.claims.get(run) == claim else [enqueued]
    queued = evolve(admission, enqueued) if joining else admission
    first = (run, claim.needs.host) if pool == "git" else queued.next_to_admit(caps, fleet)
    return (
        [RunAdmitted(run=run, pool=pool, host=first[1])] if first and first[0] == run else joining
    )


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
