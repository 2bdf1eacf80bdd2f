"""Decides from the current state whether a notice still needs sending, and to whom."""

from contextlib import suppress
from dataclasses import dataclass

from commands.access import rights_of
from commands.ledger.transaction import Transaction
from domain.installation import INSTALLATION, THIS
from domain.notification import Notice
from domain.project import PROJECT
from domain.refusals import Refusal
from domain.request.state import REQUEST
from domain.run.evolve import RUN
from domain.run.lifecycle.controls import barred_from
from domain.run.readiness import awaits_promotion
from domain.task.state import TASK, Task


@dataclass(frozen=True)
class News:
    """What a notice says now, and the accounts that should hear of it."""

    kind: str
    task: Task
    title: str
    path: str
    accounts: set[str]
    to_all: bool = False
    reassigned: bool = False


def news_of(tx: Transaction, notice: Notice) -> News | None:
    """Returns a notice's news, or `None` if the matter is settled or its stream is quarantined."""
    with suppress(Refusal):
        match notice.kind:
            case "request":
                return _request(tx, notice)
            case "answered":
                return _answer(tx, notice)
            case "promotable" | "run_failed":
                return _run(tx, notice)
            case "launch_failed":
                return _launch(tx, notice)
    return None


def _request(tx: Transaction, notice: Notice) -> News | None:
    """Returns the news of an open request. One reassigned since then has a notice of its own."""
    request = tx.get(REQUEST, notice.subject)
    if request.state != "open" or (request.person and request.person.id) != notice.person:
        return None
    task, question = tx.get(TASK, request.task), request.question
    accounts, to_all = _recipients(tx, task, notice.person)
    if request.run and to_all:
        run, project = tx.get(RUN, request.run), tx.get(PROJECT, task.project)
        accounts -= set(barred_from(question, run, project))
    path, moved = f"/inbox/{notice.subject}", bool(request.run and notice.by)
    return News(question.kind, task, question.title, path, accounts - {notice.by}, to_all, moved)


def _answer(tx: Transaction, notice: Notice) -> News | None:
    request = tx.get(REQUEST, notice.subject)
    if not (request.origin and rights_of(tx, request.origin.id).has("viewer", request.project)):
        return None
    task, path = tx.get(TASK, request.task), f"/tasks/{request.task}"
    return News(notice.kind, task, request.question.title, path, {request.origin.id} - {notice.by})


def _run(tx: Transaction, notice: Notice) -> News | None:
    run, is_failure = tx.get(RUN, notice.subject), notice.kind == "run_failed"
    task = tx.get(TASK, run.launch.task)
    if _has_moved_on(tx, task, notice) if is_failure else not awaits_promotion(run):
        return None
    path = f"/runs/{run.id}" if is_failure else f"/runs/{run.id}/review"
    recipients = _recipients(tx, task, (task.assignee or run.launch.by).id)
    return News(notice.kind, task, task.title, path, *recipients)


def _launch(tx: Transaction, notice: Notice) -> News | None:
    if _has_moved_on(tx, task := tx.get(TASK, notice.subject), notice):
        return None
    recipients = _recipients(tx, task, task.assignee.id if task.assignee else notice.person)
    return News(notice.kind, task, task.title, f"/tasks/{notice.subject}", *recipients)


def _has_moved_on(tx: Transaction, task: Task, failure: Notice) -> bool:
    """Returns whether a task was abandoned or launched again after a failure."""
    latest = tx.readable(RUN, task.runs[-1:])
    return task.state == "abandoned" or any(run.launch.at > failure.at for run in latest)


def _recipients(tx: Transaction, task: Task, person: str | None) -> tuple[set[str], bool]:
    """Returns the accounts to notify, and whether that is everybody who can answer.

    It is just `person` if they can answer in the task's project.
    """

    def can_answer(account: str) -> bool:
        with suppress(Refusal):  # Signoff itself has no account.
            return rights_of(tx, account).has("member", task.project)
        return False

    if person and can_answer(person):
        return {person}, False
    return set(filter(can_answer, tx.get(INSTALLATION, THIS).accounts.values())), True
