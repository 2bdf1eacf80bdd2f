"""Where to look for things that a person may want to hear of. The ledger says who is told."""

from collections.abc import Iterator

from domain.notification import NoticeKind
from domain.request.events import AnswerSaved
from domain.request.state import Request
from domain.run.events import RunFailed
from domain.run.readiness import awaits_promotion
from domain.run.state import Run
from domain.task.events import IntentDropped, ScheduleRemoved
from domain.task.state import Task
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.notices (
        kind text, subject text COLLATE "C", position bigint NOT NULL, at timestamptz NOT NULL,
        person text, by text, PRIMARY KEY (kind, subject)
    );
    CREATE INDEX ON views.notices (position);
"""
UPSERT = """
    INSERT INTO views.notices VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT (kind, subject) DO UPDATE
    SET (position, at, person, by) = (excluded.position, excluded.at, excluded.person, excluded.by)
"""
SETTLE = "DELETE FROM views.notices WHERE kind = %s AND subject = %s"


def writes(change: Change) -> Iterator[Write]:
    def notice(kind: NoticeKind, person: str | None = None, by: str | None = None) -> Write:
        return UPSERT, (kind, change.id, change.position, change.envelope.time, person, by)

    actor = change.envelope.actor
    match change.before, change.after, change.event:
        case None, Request() as new, _:
            yield notice("request", _person(new), None if new.run else actor)
        case Request(state="open") as old, Request() as new, event:
            if new.state != "open":
                yield SETTLE, ("request", change.id)
            elif _person(new) != _person(old):
                yield notice("request", _person(new), actor)
            if isinstance(event, AnswerSaved) and new.kind.is_from_a_person:
                yield notice("answered", by=actor)
        case Run() as old_run, Run() as run, event:
            if (ready := awaits_promotion(run)) != awaits_promotion(old_run):
                yield notice("promotable") if ready else (SETTLE, ("promotable", change.id))
            if isinstance(event, RunFailed) and not run.launch.parent:
                yield notice("run_failed")
        case Task() as task, _, event if task.schedule and task.intent:
            dropped = isinstance(event, IntentDropped) and event.problem.code != "schedule_overlap"
            if dropped or (isinstance(event, ScheduleRemoved) and event.reason):
                yield notice("launch_failed", task.schedule.by.id)


def _person(request: Request) -> str | None:
    return request.person.id if request.person else None
