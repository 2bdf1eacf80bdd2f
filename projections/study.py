"""Each task's studies, those that wait for their candidates, and their lines in its history."""

from collections.abc import Iterator

from domain.study import events as e
from domain.study.state import Study
from projections import discussion
from projections.change import Change, Write

TABLES = """
    CREATE TABLE views.studies (
        id text PRIMARY KEY, task text NOT NULL, number integer NOT NULL, awaited text[],
        decider text
    );
    CREATE INDEX ON views.studies (task);
    CREATE INDEX ON views.studies (id) WHERE awaited IS NOT NULL;
"""


def writes(change: Change) -> Iterator[Write]:
    study, event = change.after, change.event
    if not isinstance(study, Study):
        return
    if isinstance(event, e.StudyOpened):
        row = (change.id, event.task, event.number, list(event.candidates.values()), event.by.name)
        yield "INSERT INTO views.studies VALUES (%s, %s, %s, %s, %s)", row
    if isinstance(event, e.VerdictRecorded):
        yield "UPDATE views.studies SET decider = NULL WHERE id = %s", (change.id,)
    if isinstance(event, e.CandidateFrozen):
        yield "UPDATE views.studies SET awaited = NULL WHERE id = %s", (change.id,)
    if isinstance(event, e.StudyOpened | e.VerdictRecorded):
        place = (study.opened.task, change.position, event.kind, change.envelope.time)
        yield discussion.INSERT, (*place, event.by.shown, "idle", words(study, event))


def words(study: Study, event: object) -> str:
    """`study` already has the event."""
    name = f"study {study.opened.number}"
    match event:
        case e.StudyOpened():
            return f"{event.by.shown} opened {name}, of {len(event.candidates)} Runs"
        case e.CandidateFrozen(exhibit=exhibit):
            tree = f"the tree {exhibit.origin.snapshot.tree}" if exhibit.origin else "no tree"
            return f"Run {exhibit.number} was frozen as {event.label} of {name}, with {tree}"
        case e.VerdictRecorded():
            did = "corrected" if len(study.verdicts) > 1 else "recorded"
            run = f" (Run {study.frozen[event.winner].number})" if event.winner else ""
            said = f"{event.by.shown} {did} the verdict of {name}: {event.words}{run}."
            return f"{said} {event.reason}".strip()
    return ""
