"""What is owed to the host. It is derived from the ledger, so a restart is nothing special."""

import json
from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from typing import Literal

from commands.connection import mask_of, secrets_of
from commands.ledger.transaction import Transaction
from commands.project import trial_recipe
from commands.run.active import active_runs
from commands.run.jobs.copies import copies_for
from commands.run.jobs.masking import masked_work
from commands.run.jobs.orders import secrets_given, told, work_order
from domain.fleet import FLEET
from domain.installation import THIS
from domain.limits import Resource
from domain.project import PROJECT
from domain.request import REQUEST, DeliveryAttempted, DeliveryReported, Hindrance
from domain.run.events import EndReason
from domain.run.evolve import RUN
from domain.run.policy.network import access_of
from domain.run.state import Run
from domain.values import Problem
from schemas.host.orders import Deliver, End, JobId, Order, Perform, Receipt

USES_THE_NETWORK = ("prepare", "remake", "set_up", "command", "agent")


@dataclass(frozen=True)
class PendingOrder:
    kind: Literal["perform", "deliver"] | EndReason
    run: str
    job: int
    request: str = ""
    retries: int = 0
    """Pressing Retry makes a new errand, which has no back-off to sit out."""


@dataclass(frozen=True)
class Dispatch:
    host: str
    order: Order
    attempt: int = 0


Round = tuple[list[PendingOrder], dict[PendingOrder, Dispatch | Problem | None]]
"""All that is owed; and for what is due, its order or why there is none."""


def owed(tx: Transaction) -> list[PendingOrder]:
    return [errand for run in active_runs(tx) for errand in _errands(tx, run)]


def dispatch_all(tx: Transaction, but: Container[PendingOrder]) -> Round:
    due: dict[PendingOrder, Dispatch | Problem | None] = {}

    def add(tx: Transaction, errand: PendingOrder) -> None:
        due[errand] = dispatch(tx, errand)

    for errand in (found := owed(tx)):
        if errand not in but and (problem := tx.try_isolated(partial(add, errand=errand))):
            due[errand] = problem
    return found, due


def dispatch(tx: Transaction, errand: PendingOrder) -> Dispatch | None:
    """Records a delivery's attempt before it is sent. If we die here, it is simply owed still."""
    run = tx.get(RUN, errand.run)
    if errand not in _errands(tx, run):
        return None
    assert run.job
    order = partial(Order, epoch=tx.get(FLEET, THIS).host(run.jobs.host).epochs[-1])
    job = JobId(project=run.launch.project, run=run.id, number=errand.job)
    if errand.kind == "perform":
        return Dispatch(run.jobs.host, order(body=_perform(tx, run, job)))
    if errand.kind != "deliver":
        return Dispatch(run.jobs.host, order(body=End(job=job, reason=errand.kind)))
    request = tx.get(REQUEST, errand.request)
    assert request.answer and request.sent
    tx.append(REQUEST, errand.request, [DeliveryAttempted(number=request.attempts + 1)])
    answer = request.answer
    by = "" if answer.rule and request.sent.allows else answer.rule or answer.by.shown
    body = Deliver(job=job, request=errand.request, option=request.sent.id, text=answer.text, by=by)
    if request.question.kind != "permission":
        name = request.question.secret
        secret = (
            secrets_given(tx, run).get(name, "") if name and request.sent.kind == "answer" else ""
        )
        values = json.loads(tx.text(request.answer.values) or "{}")
        body = body.but(text=told(tx, run, request), values=values, secret=secret)
    if body.text or body.values:
        mask = mask_of(tx, run.launch.project)
        body = body.but(text=mask.text(body.text), values=mask.json(body.values))
    return Dispatch(run.jobs.host, order(body=body), request.attempts + 1)


def report_delivery(tx: Transaction, request_id: str, attempt: int, reply: Receipt | str) -> None:
    """`reply` is the host's receipt, or why there is none. A receipt never acknowledges."""
    status = reply.status if isinstance(reply, Receipt) else reply
    hindrances: dict[str, Hindrance | None] = {"taken": None, "backpressure": "backpressure"}
    hindrance = hindrances.get(status, "delivery_unavailable")
    reported = DeliveryReported(number=attempt, hindrance=hindrance, diagnostic=status[:500])
    tx.append(REQUEST, request_id, [reported])


def _perform(tx: Transaction, run: Run, job: JobId) -> Perform:
    assert run.job
    work = masked_work(work_order(tx, run, run.job.work), mask_of(tx, job.project))
    project = tx.get(PROJECT, job.project)
    access, tried = access_of(run, project), project.defaults.hosts_tried
    is_sealed = run.runner.sandbox and not access.is_open and run.job.work in USES_THE_NETWORK
    unheard = (id for id in run.requests.permissions if tx.get(REQUEST, id).can_be_carried)
    return Perform(
        job=job,
        sandbox=run.runner.sandbox,
        secrets=secrets_of(tx, run),
        copies=tuple(copies_for(tx, run, work)),
        access=access,
        raised_limits=_raised_limits(tx, run),
        carries=() if run.job.work == "agent" or run.session else tuple(unheard),
        trial=trial_recipe(tx, job.project) if is_sealed and not tried else None,
        work=work,
    )


def _raised_limits(tx: Transaction, run: Run) -> dict[Resource, int]:
    """A child builds and tests the same code as its parent, so it needs as much."""
    parents = tx.readable(RUN, [run.parent] if run.parent else [])
    inherited = next((_raised_limits(tx, each) for each in parents), {})
    return inherited | run.spending.raised_limits


def _errands(tx: Transaction, run: Run) -> list[PendingOrder]:
    if not (run.job and tx.get(FLEET, THIS).host(run.jobs.host).epochs):
        return []
    if run.job.ending:
        return [PendingOrder(run.job.ending, run.id, run.job.number)]
    requests = ((id, tx.get(REQUEST, id)) for id in run.requests.permissions)
    return [PendingOrder("perform", run.id, run.job.number)] + [
        PendingOrder("deliver", run.id, run.job.number, id, request.retries)
        for id, request in requests
        if request.state == "saved"
    ]
