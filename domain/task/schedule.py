"""When a task launches by itself."""

from datetime import UTC, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from cronsim import CronSim

from domain.values import Actor, Value

Overlap = Literal["skip", "queue"]


class Schedule(Value):
    cron: str | None
    """The cron expression. A schedule without one fires once."""
    zone: str
    overlap: Overlap
    """What happens when the schedule fires while the task still has a live Run."""
    by: Actor


def schedule_actor(person: Actor) -> Actor:
    """Returns the actor for a person's schedule. It has no credential, so it outlasts a session."""
    return Actor(id=person.id, name=person.name, token="schedule")


def next_time(cron: str, zone: str, after: datetime) -> datetime | None:
    """Returns the first time after `after` at which a cron expression fires.

    A time that daylight saving skips fires just after the gap, and a repeated time fires once. In
    the repeated hour cronsim offers the first occurrence, which is past and so is filtered out.
    """
    times = (each.astimezone(UTC) for each in CronSim(cron, after.astimezone(ZoneInfo(zone))))
    if not (found := next((each for each in times if each > after), None)):
        return None
    # cronsim jumps ahead to the wanted minute, and so overshoots one time when the clocks change
    # by half an hour. Looking back from its answer finds that time.
    previous = next(CronSim(cron, found.astimezone(ZoneInfo(zone)), reverse=True), found)
    return min(found, previous.astimezone(UTC)) if previous > after else found
