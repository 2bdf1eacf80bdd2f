"""Keeps a Run's stream and the streams of its requests in step."""

from collections.abc import Iterable

from commands.ledger.transaction import Transaction
from domain.budget import Usage
from domain.request import REQUEST, Request, RequestEvent, RequestOpened, end_request
from domain.review import REVIEW
from domain.run.context import Context
from domain.run.events import HaltLifted, PermissionTracked, RunEvent, RunHalted, Standing
from domain.run.history import RUN
from domain.run.state import Run
from domain.task import TASK
from schemas.flow.package import unpack


def context_of(tx: Transaction, run: Run) -> Context:
    runs = tx.get(TASK, run.launch.task).runs if run.has_task_budget else ()
    others = sum((each.spent for each in tx.readable(RUN, runs) if each.id != run.id), Usage())
    flow = unpack(tx.blob(run.launch.flow)).flow
    return Context(flow, tx, tx.now, others, tx.limits.operator_restarts, tx.get(REVIEW, run.id))


def record(tx: Transaction, run_id: str, events: Iterable[RunEvent]) -> Run:
    for event in events:
        tx.append(RUN, run_id, [event])
        if isinstance(event, RunHalted):
            project = tx.get(RUN, run_id).launch.project
            opened = RequestOpened(
                run=run_id, project=project, job=None, question=event.question, at=tx.now
            )
            tx.append(REQUEST, event.request, [opened])
    return tx.get(RUN, run_id)


def record_permission(tx: Transaction, id: str, events: Iterable[RequestEvent]) -> Request:
    """The Run tracks a permission while it is open, may still serve, or may have run unseen."""
    tx.append(REQUEST, id, events)
    request = tx.get(REQUEST, id)
    standing: Standing = "answered" if request.in_inbox or request.may_have_run else "settled"
    track(tx, id, "open" if request.state == "open" else standing)
    return request


def track(tx: Transaction, id: str, standing: Standing) -> None:
    request = tx.get(REQUEST, id)
    known = tx.get(RUN, request.run).permissions.get(id)
    if request.question.action and standing != (known.standing if known else "settled"):
        tracked = PermissionTracked(request=id, action=request.question.action, standing=standing)
        record(tx, request.run, [tracked])


def lift_halt(tx: Transaction, run: Run) -> Run:
    if not run.halt:
        return run
    request = run.halt.request
    tx.append(REQUEST, request, end_request(tx.get(REQUEST, request), "withdrawn"))
    return record(tx, run.id, [HaltLifted()])
