"""Each task's studies, what they still wait for, and their lines in the task's discussion."""

from collections.abc import Iterator

from domain.study import events as e
from domain.study.state import Study
from projections import discussion
from projections.change import Change
from projections.writing import Table, Write

VERSION = 1
TABLES = """
    CREATE TABLE views.studies (
        id text PRIMARY KEY, task text, number integer, awaited text[], decider text
    );
    CREATE INDEX ON views.studies (task);
    CREATE INDEX ON views.studies (id) WHERE awaited IS NOT NULL;
"""
STUDIES = Table("studies", ("id",))


def writes(change: Change) -> Iterator[Write]:
    study, event = change.after, change.event
    if not isinstance(study, Study):
        return
    if isinstance(event, e.StudyOpened):
        yield STUDIES.row(id=change.id, task=event.task, number=event.number, decider=event.by.name)
        yield STUDIES.row(id=change.id, awaited=list(event.candidates.values()))
    if isinstance(event, e.VerdictRecorded):
        yield STUDIES.row(id=change.id, decider=None)
    if isinstance(event, e.CandidateFrozen):
        yield STUDIES.row(id=change.id, awaited=None)
    if isinstance(event, e.StudyOpened | e.VerdictRecorded):
        moment = change.moment(event.by.shown, "idle", words(study, event))
        yield discussion.DISCUSSION.row(task=study.opened.task, **moment)


def words(study: Study, event: object) -> str:
    """Describes an event, which `study` must already include."""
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
