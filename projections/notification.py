"""Notices: what a person may want to be notified of. Who is notified is decided from the ledger."""

from collections.abc import Iterator

from domain.notification import NoticeKind
from domain.request.events import AnswerSaved
from domain.request.state import Request
from domain.run.events import RunFailed
from domain.run.readiness import awaits_promotion
from domain.run.state import Run
from domain.task.events import IntentDropped, ScheduleRemoved
from domain.task.state import Task
from projections.change import Change
from projections.writing import Statement, Table, Write

VERSION = 1
TABLES = """
    CREATE TABLE views.notices (
        kind text, subject text COLLATE "C", position bigint NOT NULL, at timestamptz NOT NULL,
        person text, by text, PRIMARY KEY (kind, subject)
    );
    CREATE INDEX ON views.notices (position);
"""
NOTICES = Table("notices", ("kind", "subject"))
WITHDRAW = "DELETE FROM views.notices WHERE kind = %s AND subject = %s AND position < %s"


def writes(change: Change) -> Iterator[Write]:
    def notice(kind: NoticeKind, person: str | None = None, by: str | None = None) -> Write:
        when = {"position": change.position, "at": change.envelope.time}
        return NOTICES.row(kind=kind, subject=change.id, person=person, by=by, **when)

    def withdraw(kind: NoticeKind) -> Write:
        return Statement(WITHDRAW, (kind, change.id, change.position))

    actor = change.envelope.actor
    match change.before, change.after, change.event:
        case None, Request() as new, _:
            yield notice("request", _person(new), None if new.run else actor)
        case Request(state="open") as old, Request() as new, event:
            if new.state != "open":
                yield withdraw("request")
            elif _person(new) != _person(old):
                yield notice("request", _person(new), actor)
            if isinstance(event, AnswerSaved) and new.kind.is_from_a_person:
                yield notice("answered", by=actor)
        case Run() as old_run, Run() as run, event:
            if (ready := awaits_promotion(run)) != awaits_promotion(old_run):
                yield notice("promotable") if ready else withdraw("promotable")
            if isinstance(event, RunFailed) and not run.launch.parent:
                yield notice("run_failed")
        case Task() as task, _, event if task.schedule and task.intent:
            dropped = isinstance(event, IntentDropped) and event.problem.code != "schedule_overlap"
            if dropped or (isinstance(event, ScheduleRemoved) and event.reason):
                yield notice("launch_failed", task.schedule.by.id)


def _person(request: Request) -> str | None:
    return request.person.id if request.person else None
