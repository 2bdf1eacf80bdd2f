"""The handlers that get a saved answer to the agent that asked, for `runtime/delivery.py`.

Saving an answer and delivering it are separate facts. An answer is pending from the commit that
saves it until the host reports that the agent has acknowledged it, or that the request has ended.
"""

import json
from dataclasses import dataclass

from commands.connection import mask_of
from commands.ledger.transaction import Transaction
from commands.run.jobs.orders import secrets_given, told
from commands.run.jobs.pending_orders import Dispatch, addressed, job_id, takes_orders
from commands.run.recording import record_job_request
from commands.run.slots import active_runs
from domain.request import state as requests
from domain.request.events import DeliveryAttempted, DeliveryFailure, DeliveryReported
from domain.request.state import REQUEST, RequestState
from domain.run.evolve import RUN
from schemas.host.orders import Deliver, Receipt
from schemas.host.reports import Batch, Settled

FAILURES: dict[str, DeliveryFailure | None] = {"taken": None, "backpressure": "backpressure"}


@dataclass(frozen=True)
class PendingAnswer:
    run: str
    request: str
    retries: int = 0
    """How often a person has pressed Retry. Each press starts the back-off again."""


def pending_answers(tx: Transaction) -> list[PendingAnswer]:
    """The saved answers whose agents are still at work. Nothing but the ledger remembers them."""
    return [
        PendingAnswer(run.id, id, request.retries)
        for run in active_runs(tx)
        if run.job and not run.job.ending and takes_orders(tx, run)
        for id, tracked in run.requests.permissions.items()
        if tracked.standing == "answered" and (request := tx.get(REQUEST, id)).state == "saved"
    ]


def attempt(tx: Transaction, pending: PendingAnswer) -> Dispatch:
    """Records an attempt before it is sent. If the server dies here, the answer stays pending."""
    run, request = tx.get(RUN, pending.run), tx.get(REQUEST, pending.request)
    answer, option, number = request.answer, request.sent, request.attempts + 1
    assert answer and option
    tx.append(REQUEST, pending.request, [DeliveryAttempted(number=number)])
    by = "" if answer.rule and option.allows else answer.rule or answer.by.shown
    body = Deliver(job=job_id(run), request=pending.request, option=option.id, text="", by=by)
    text, values = answer.text, {}
    if not request.kind.is_tool_call:
        # orjson would round a number that is longer than 64 bits.
        text, values = told(tx, run, request), json.loads(tx.text(answer.values) or "{}")
    if request.question.secret and option.kind == "answer":
        body = body.but(secret=secrets_given(tx, run).get(request.question.secret, ""))
    if text or values:
        mask = mask_of(tx, run.launch.project)
        body = body.but(text=mask.text(text), values=mask.json(values))
    return addressed(tx, run, body, attempt=number)


def record_reply(tx: Transaction, request_id: str, attempt: int, reply: Receipt | str) -> None:
    """`reply` is the host's receipt, or why there is none. A receipt is no acknowledgement."""
    status = reply.status if isinstance(reply, Receipt) else reply
    failure = FAILURES.get(status, "delivery_unavailable")
    reported = DeliveryReported(number=attempt, hindrance=failure, diagnostic=status[:500])
    tx.append(REQUEST, request_id, [reported])


def retry(tx: Transaction, request_id: str) -> RequestState:
    """A person asks for the saved answer to be sent again at once."""
    request = tx.get(REQUEST, request_id)
    tx.append(REQUEST, request_id, requests.retry_delivery(request))
    return request.state


def settle(tx: Transaction, settled: Settled) -> None:
    """The host reports that the agent acknowledged the answer, or that it no longer can."""
    if request := tx.find(REQUEST, settled.request):
        if settled.state == "delivered":
            events = requests.confirm_delivery(request)
        else:
            events = requests.end_request(request, settled.state, parked=settled.parked)
        record_job_request(tx, settled.request, events)


def delays(tx: Transaction, batch: Batch) -> list[float]:
    """The seconds since each answer that the batch is about to acknowledge was saved."""
    settled = (report for _, report in batch.reports if isinstance(report, Settled))
    heard = tx.readable(REQUEST, (each.request for each in settled if each.state == "delivered"))
    answers = (request.answer for request in heard if request.state == "saved")
    return [(tx.now - answer.at).total_seconds() for answer in answers if answer]
