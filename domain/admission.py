"""Which Runs may have work on the host. Every launch, resume and recovery passes through here."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, assert_never, get_args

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


class RunReleased(Event):
    kind = "admission.released"
    run: str


AdmissionEvent = RunEnqueued | RunAdmitted | RunReleased


class Admission(Value):
    holders: dict[str, Pool] = {}
    claims: dict[str, Claim] = {}

    @property
    def queue(self) -> list[str]:
        return sorted(self.claims, key=lambda run: self.claims[run].rank)

    def line(self, pool: Pool) -> list[str]:
        return [run for run in self.queue if self.claims[run].pool == pool]

    def next_in_line(self, caps: Caps) -> list[str]:
        """The first of each pool that has a free slot."""
        held = list(self.holders.values())
        free = (pool for pool, cap in caps.items() if held.count(pool) < cap)
        return [run for pool in free for run in self.line(pool)[:1]]


def admit(
    admission: Admission, run: str, pool: Pool, claim: Claim, caps: Caps
) -> list[AdmissionEvent]:
    if admission.holders.get(run) == pool:
        return []
    enqueued = RunEnqueued(run=run, claim=claim)
    joining: list[AdmissionEvent] = [] if admission.claims.get(run) == claim else [enqueued]
    queued = evolve(admission, enqueued) if joining else admission
    is_next = pool == "git" or run in queued.next_in_line(caps)
    return [RunAdmitted(run=run, pool=pool)] if is_next else joining


def release(admission: Admission, run: str) -> list[AdmissionEvent]:
    return [RunReleased(run=run)] if run in admission.holders or run in admission.claims else []


def evolve(admission: Admission, event: AdmissionEvent) -> Admission:
    holders, claims = without(admission.holders, event.run), without(admission.claims, event.run)
    match event:
        case RunEnqueued():
            return admission.but(holders=holders, claims=claims | {event.run: event.claim})
        case RunAdmitted():
            return admission.but(holders=holders | {event.run: event.pool}, claims=claims)
        case RunReleased():
            return admission.but(holders=holders, claims=claims)
        case _:
            assert_never(event)


ADMISSION = Stream("admission", Admission, evolve, Admission())
