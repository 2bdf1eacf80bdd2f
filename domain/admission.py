"""Which Runs may have work on the host. Every launch, resume and recovery passes through here."""

from datetime import datetime
from typing import Literal, assert_never, get_args

from domain.values import Event, Stream, Value, without

Pool = Literal["slots", "git"]
"""Agents and commands share the capped slots. Work on branches never waits behind them."""
Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)


class Claim(Value):
    resuming: bool
    priority: Priority
    launched: datetime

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

    @property
    def slots_used(self) -> int:
        return sum(pool == "slots" for pool in self.holders.values())

    def next_in_line(self, cap: int) -> str | None:
        return next(iter(self.queue), None) if self.slots_used < cap else None


def admit(
    admission: Admission, run: str, pool: Pool, claim: Claim, cap: int
) -> list[AdmissionEvent]:
    if admission.holders.get(run) == pool:
        return []
    enqueued = RunEnqueued(run=run, claim=claim)
    joining: list[AdmissionEvent] = [] if admission.claims.get(run) == claim else [enqueued]
    queued = evolve(admission, enqueued) if joining else admission
    is_next = pool != "slots" or queued.next_in_line(cap) == run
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
