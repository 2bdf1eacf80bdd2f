"""Which Runs may have work on the host. Every launch, resume and recovery passes through here."""

from typing import Literal, assert_never

from domain.values import Event, Stream, Value

Pool = Literal["slots", "git"]
"""Agents and commands share the capped slots. Work on branches never waits behind them."""


class RunEnqueued(Event):
    kind = "admission.enqueued"
    run: str
    resuming: bool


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
    resuming: tuple[str, ...] = ()
    launching: tuple[str, ...] = ()

    @property
    def queue(self) -> tuple[str, ...]:
        """Work that has begun goes before new work."""
        return self.resuming + self.launching

    @property
    def slots_used(self) -> int:
        return sum(pool == "slots" for pool in self.holders.values())

    def next_in_line(self, cap: int) -> str | None:
        return next(iter(self.queue), None) if self.slots_used < cap else None


def admit(
    admission: Admission, run: str, pool: Pool, *, resuming: bool, cap: int
) -> list[AdmissionEvent]:
    if admission.holders.get(run) == pool:
        return []
    has_room = admission.slots_used < cap and admission.queue[:1] in ((), (run,))
    if pool != "slots" or has_room:
        return [RunAdmitted(run=run, pool=pool)]
    return [] if run in admission.queue else [RunEnqueued(run=run, resuming=resuming)]


def release(admission: Admission, run: str) -> list[AdmissionEvent]:
    return [RunReleased(run=run)] if run in admission.holders or run in admission.queue else []


def evolve(admission: Admission, event: AdmissionEvent) -> Admission:
    rest = admission.but(
        holders={run: pool for run, pool in admission.holders.items() if run != event.run},
        resuming=tuple(run for run in admission.resuming if run != event.run),
        launching=tuple(run for run in admission.launching if run != event.run),
    )
    match event:
        case RunEnqueued():
            if event.resuming:
                return rest.but(resuming=(*rest.resuming, event.run))
            return rest.but(launching=(*rest.launching, event.run))
        case RunAdmitted():
            return rest.but(holders=rest.holders | {event.run: event.pool})
        case RunReleased():
            return rest
        case _:
            assert_never(event)


ADMISSION = Stream("admission", Admission, evolve, Admission())
