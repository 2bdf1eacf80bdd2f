"""An agent's permission requests, from the moment it asks until no answer can matter any more."""

from commands.ledger.transaction import Transaction
from commands.run.recording import record, record_permission, track
from domain.request import (
    REQUEST,
    ActionFinished,
    Answer,
    AnswerReused,
    AnswerSaved,
    AnswerSetAside,
    Question,
    Request,
    RequestEvent,
    RequestOpened,
    can_serve,
    confirm_delivery,
    end_request,
    expire_answer,
)
from domain.run.events import AgentWoken
from domain.run.history import RUN
from domain.run.state import Run
from domain.values import SYSTEM, Digest, shorten
from schemas.host.reports import Acted, Asked, Settled


def ask(tx: Transaction, run: Run, asked: Asked) -> None:
    """Opens the request. An unheard answer to the very same action is moved onto it, once."""
    if tx.find(REQUEST, asked.request):
        return
    action = tx.keep(asked.action.canonical)
    earlier = {
        id: old for id, old in _alike(tx, run, action).items() if old.job != asked.job.number
    }
    question = Question(
        kind="permission",
        title=shorten(asked.action.command or asked.action.title or asked.action.kind, 300),
        options=asked.options,
        node=run.attempt.node if run.attempt else None,
        action=action,
        tree=asked.tree,
        may_have_run=any(old.may_have_run for old in earlier.values()),
    )
    project, job = run.launch.project, asked.job.number
    events: list[RequestEvent] = [
        RequestOpened(run=run.id, project=project, job=job, question=question, at=tx.now)
    ]
    spares = [(id, old.answer) for id, old in earlier.items() if can_serve(old, question)]
    for id, answer in spares[:1]:
        assert answer
        record_permission(tx, id, [AnswerReused(request=asked.request)])
        events.append(AnswerSaved(answer=answer, reused_from=id))
    for id, old in earlier.items():
        if old.state == "open":  # Parked, and now asked afresh: one card is enough.
            record_permission(tx, id, end_request(old, "withdrawn"))
    record_permission(tx, asked.request, events)
    if run.asking:
        _answer_only(tx, asked)


def _answer_only(tx: Transaction, asked: Asked) -> None:
    """The agent may read, and nothing else. With no such option, a person is asked after all."""
    wanted = "allow_once" if asked.action.kind in ("read", "search") else "reject_once"
    for option in [each for each in asked.options if each.kind == wanted][:1]:
        text = "" if option.allows else "This turn is only for answering the question."
        answer = Answer(option=option.id, text=text, by=SYSTEM, at=tx.now)
        record_permission(tx, asked.request, [AnswerSaved(answer=answer)])


def answered(tx: Transaction, id: str, events: list[RequestEvent]) -> None:
    request = record_permission(tx, id, events)
    run = tx.get(RUN, request.run)
    assert request.chosen and request.question.action
    for other_id, other in _alike(tx, run, request.question.action).items():
        if other.chosen and not other.chosen.means(request.chosen):
            record_permission(tx, other_id, expire_answer(other))
    if run.parked:
        record(tx, run.id, [AgentWoken()])


def settle(tx: Transaction, settled: Settled) -> None:
    if request := tx.find(REQUEST, settled.request):
        if settled.state == "delivered":
            events = confirm_delivery(request)
        else:
            events = end_request(request, settled.state, parked=settled.parked)
        record_permission(tx, settled.request, events)


def acted(tx: Transaction, report: Acted) -> None:
    if (request := tx.find(REQUEST, report.request)) and not request.action_status:
        record_permission(tx, report.request, [ActionFinished(status=report.status)])


def job_ended(tx: Transaction, run: Run, job: int, tree: str | None) -> None:
    """The host settles each request before it reports the end, unless it has lost its journal."""
    for id in run.permissions:
        request = tx.get(REQUEST, id)
        if request.job != job:
            continue
        if not request.parked:
            request = record_permission(tx, id, end_request(request, "outcome_unknown"))
        if request.in_inbox and tree:
            record_permission(tx, id, [AnswerSetAside(tree=tree)])


def must_wait(tx: Transaction, run: Run, job: int) -> bool:
    """Whether a parked agent has nothing to hear until somebody answers."""
    requests = [tx.get(REQUEST, id) for id in run.permissions]
    return bool(run.open_permissions) and not any(r.spare and r.job == job for r in requests)


def withdraw_open(tx: Transaction, run: Run) -> None:
    for id in run.open_permissions:
        record_permission(tx, id, end_request(tx.get(REQUEST, id), "withdrawn"))


def forget_all(tx: Transaction, run: Run) -> None:
    """The attempt is over, and no answer outlives its attempt."""
    for id in tx.get(RUN, run.id).permissions:
        request = tx.get(REQUEST, id)
        tx.append(REQUEST, id, end_request(request, "withdrawn") or expire_answer(request))
        track(tx, id, "settled")


def _alike(tx: Transaction, run: Run, action: Digest) -> dict[str, Request]:
    return {
        id: tx.get(REQUEST, id) for id, each in run.permissions.items() if each.action == action
    }
