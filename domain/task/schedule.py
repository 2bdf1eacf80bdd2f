"""When a task launches by itself."""

from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

from domain.values import Actor, Value

Overlap = Literal["skip", "queue"]


class Schedule(Value):
    cron: str | None
    """With none, it fires once."""
    zone: str
    overlap: Overlap
    """What becomes of a time at which the task still has a live Run."""
    by: Actor


def schedule_actor(person: Actor) -> Actor:
    """With no credential, so that it outlasts their session."""
    return Actor(id=person.id, name=person.name, token="schedule")


def next_time(cron: str, zone: str, after: datetime) -> datetime | None:
    """A time of day that the clocks skip fires just after the gap. One that they repeat fires once.

    In the repeated hour, cronsim offers that time's first occurrence, which is past.
    """
    times = (each.astimezone(UTC) for each in CronSim(cron, after.astimezone(ZoneInfo(zone))))
    return next((each for each in times if each > after), None)
