"""Keeps a Run's stream and the streams of its requests in step."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from commands.access import member_named
from commands.ledger.transaction import Transaction
from commands.run.family import children
from domain.budget import Usage
from domain.project import PROJECT
from domain.refusals import Invalid
from domain.request import REQUEST, Question, Request, RequestEvent, RequestOpened, end_request
from domain.review import REVIEW
from domain.run.context import Context
from domain.run.events import (
    ChildAsked,
    ChildLaunched,
    ChildPlanned,
    ChildStarved,
    DescendantsCounted,
    HaltLifted,
    PermissionTracked,
    RunEvent,
    RunFailed,
    RunHalted,
    ShareSpent,
    Standing,
)
from domain.run.evolve import RUN
from domain.run.family.children import as_a_child
from domain.run.family.orchestrator import require_room
from domain.run.lifecycle.controls import barred_from
from domain.run.state import Run
from domain.task.state import TASK
from schemas.flow.package import unpack

ROLLED_UP_MAX = 100


def context_of(tx: Transaction, run: Run) -> Context:
    runs = tx.get(TASK, run.launch.task).runs if run.has_task_budget else ()
    others = sum((each.spent for each in tx.readable(RUN, runs) if each.id != run.id), Usage())
    flow = unpack(tx.blob(run.launch.flow)).flow
    return Context(flow, tx, tx.now, others, tx.limits.operator_restarts, tx.get(REVIEW, run.id))


def record(tx: Transaction, run_id: str, events: Iterable[RunEvent]) -> Run:
    for event in _within_limits(tx, run_id, list(events)):
        tx.append(RUN, run_id, [event := as_a_child(tx.get(RUN, run_id), event)])
        if isinstance(event, ChildLaunched):
            run = tx.get(RUN, run_id)
            children.launch(tx, run, context_of(tx, run), event)
        if isinstance(event, RunHalted):
            tx.append(REQUEST, event.request, [opening(tx, tx.get(RUN, run_id), event.question)])
        _tell_parent(tx, tx.get(RUN, run_id), event)
    return tx.get(RUN, run_id)


def count_children(tx: Transaction, run: Run, count: int, depth: int = 1) -> None:
    """The limits of every orchestrator above hold for the whole tree below it."""
    if count and run.attempt and (limits := context_of(tx, run).step(run)[0].delegation):
        require_room(run.family, limits, depth, count)
        record(tx, run.id, [DescendantsCounted(count=count)] if depth > 1 else [])
    if run.parent:
        count_children(tx, tx.get(RUN, run.parent), count, depth + 1)


def _within_limits(tx: Transaction, run_id: str, events: list[RunEvent]) -> list[RunEvent]:
    """A consensus makes no call that could be refused, so its Run fails instead."""
    others = [each for each in events if not isinstance(each, ChildPlanned)]
    run, count = tx.get(RUN, run_id), len(events) - len(others)
    if not (count and context_of(tx, run).step(run)[0].consensus):
        return events
    problem = tx.try_isolated(partial(count_children, run=run, count=count))
    return [*others, RunFailed(problem=problem)] if problem else events


def _tell_parent(tx: Transaction, run: Run, event: RunEvent) -> None:
    if not (run.launch.parent and run.parent):
        return
    requests = () if run.ended else tuple(run.open_requests[:ROLLED_UP_MAX])
    for parent in tx.readable(RUN, [run.parent]):
        if isinstance(event, ShareSpent):
            record(tx, parent.id, [ChildStarved(key=run.launch.parent.key, usage=event.usage)])
        if requests != parent.family.asked_below.get(run.id, ()):
            record(tx, parent.id, [ChildAsked(run=run.id, requests=requests)])


def opening(tx: Transaction, run: Run, question: Question, job: int | None = None) -> RequestOpened:
    """It goes to the Flow's choice of person, or else the task's, or else whoever launched."""
    launch, named = run.launch, []
    for name in question.assignees:
        with suppress(Invalid):
            named.append(member_named(tx, launch.project, name))
    barred = barred_from(question, run, tx.get(PROJECT, launch.project))
    people = filter(None, (*named, tx.get(TASK, launch.task).assignee))
    return RequestOpened(
        project=launch.project,
        task=launch.task,
        run=run.id,
        job=job,
        question=question,
        assignee=next((each for each in people if each.id not in barred), None),
        origin=None if barred else launch.by,
        at=tx.now,
    )


def record_permission(tx: Transaction, id: str, events: Iterable[RequestEvent]) -> Request:
    """The Run tracks a permission while it is open, may still serve, or may have run unseen."""
    tx.append(REQUEST, id, events)
    request = tx.get(REQUEST, id)
    standing: Standing = "answered" if request.in_inbox or request.may_have_run else "settled"
    track(tx, id, "open" if request.state == "open" else standing)
    return request


def track(tx: Transaction, id: str, standing: Standing) -> None:
    request = tx.get(REQUEST, id)
    known = tx.get(RUN, request.run).requests.permissions.get(id)
    if request.question.action and standing != (known.standing if known else "settled"):
        tracked = PermissionTracked(request=id, action=request.question.action, standing=standing)
        record(tx, request.run, [tracked])


def lift_halt(tx: Transaction, run: Run) -> Run:
    if not run.halt:
        return run
    request = run.halt.request
    tx.append(REQUEST, request, end_request(tx.get(REQUEST, request), "withdrawn"))
    return record(tx, run.id, [HaltLifted()])
