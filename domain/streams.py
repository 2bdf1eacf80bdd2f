"""The registry of every kind of stream and every kind of event."""

from typing import Any, get_args

from domain.account import ACCOUNT, AccountEvent
from domain.admission import ADMISSION, AdmissionEvent
from domain.fleet import FLEET, FleetEvent
from domain.installation import INSTALLATION, InstallationEvent
from domain.notification import NOTIFICATIONS, NotificationEvent
from domain.project import PROJECT, ProjectEvent
from domain.promotion import TARGET, TargetEvent
from domain.request.events import RequestEvent
from domain.request.state import REQUEST
from domain.review import REVIEW, ReviewEvent
from domain.run.events import RunEvent
from domain.run.evolve import RUN
from domain.runner import RUNNER, RunnerEvent
from domain.study.events import StudyEvent
from domain.study.state import STUDY
from domain.task.events import TaskEvent
from domain.task.state import TASK
from domain.values import Event, Stream

_ALL: list[tuple[Stream[Any], object]] = [
    (ACCOUNT, AccountEvent),
    (ADMISSION, AdmissionEvent),
    (FLEET, FleetEvent),
    (INSTALLATION, InstallationEvent),
    (NOTIFICATIONS, NotificationEvent),
    (PROJECT, ProjectEvent),
    (REQUEST, RequestEvent),
    (REVIEW, ReviewEvent),
    (RUN, RunEvent),
    (RUNNER, RunnerEvent),
    (STUDY, StudyEvent),
    (TARGET, TargetEvent),
    (TASK, TaskEvent),
]
STREAMS = {stream.name: stream for stream, _ in _ALL}
EVENTS: dict[str, type[Event]] = {
    event.kind: event for _, union in _ALL for event in get_args(union)
}
