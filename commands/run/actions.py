"""What people do to a Run and its requests."""

import json

from commands.ledger.transaction import Transaction
from commands.run import pauses, permissions
from commands.run.driver import advance
from commands.run.recording import context_of, lift_halt, record
from domain.form import Errors, Values, fit
from domain.project import PROJECT, SetupTrusted, require_forge
from domain.refusals import Gone, Invalid
from domain.request import (
    ADVICE,
    REQUEST,
    Answer,
    Question,
    RequestState,
    retry_delivery,
    save_answer,
)
from domain.review import REVIEW
from domain.run.history import RUN
from domain.run.landing import promotion
from domain.run.outcomes import SetupChanged
from domain.run.people import answers, asking, decisions, halts
from domain.run.state import Run
from domain.run.steps import waits
from schemas.api.evidence import NewReport
from schemas.api.promotion import NewPromotion, NewSignal


def answer(
    tx: Transaction,
    request_id: str,
    option: str,
    text: str = "",
    values: Values | None = None,
    *,
    confirmed: bool = False,
) -> RequestState:
    """Once this commits, the answer is owed to the agent whatever dies next."""
    request = tx.get(REQUEST, request_id)
    run = tx.get(RUN, request.run)
    if (
        request.state == "open"
        and run.job
        and run.job.ending in ("stop", "interrupt")
        and option != halts.STOP.id
    ):
        raise Gone("no_longer_pending", ADVICE["no_longer_pending"])
    values, errors = _fit(request.question, option, values or {})
    stored = tx.keep_text(json.dumps(values, sort_keys=True)) if values else None
    given = Answer(
        option=option, text=text, values=stored, confirmed=confirmed, by=tx.actor, at=tx.now
    )
    if not (events := save_answer(request, given)):
        return request.state
    if errors:
        advice = " ".join(f"{path}: {fault}" for path, fault in list(errors.items())[:20])
        raise Invalid("invalid_values", advice, errors=errors)
    if request.job is None:
        tx.append(REQUEST, request_id, events)
        _go_on(tx, run, given, values)
    else:
        permissions.answered(tx, request_id, events)
    advance(tx, run.id)
    return tx.get(REQUEST, request_id).state


def warning(tx: Transaction, request_id: str) -> str | None:
    request = tx.get(REQUEST, request_id)
    if not (request.chosen and request.chosen.kind == "approve"):
        return None
    count = len(tx.get(REVIEW, request.run).open_threads)
    return f"Approved with {count} open thread{'s' * (count > 1)}." if count else None


def retry(tx: Transaction, request_id: str) -> RequestState:
    request = tx.get(REQUEST, request_id)
    tx.append(REQUEST, request_id, retry_delivery(request))
    return request.state


def stop(tx: Transaction, run_id: str) -> None:
    record(tx, run_id, decisions.stop(tx.get(RUN, run_id)))
    advance(tx, run_id)


def interrupt(tx: Transaction, run_id: str) -> None:
    run = tx.get(RUN, run_id)
    if events := decisions.interrupt(run, context_of(tx, run)):
        lift_halt(tx, run)
        record(tx, run_id, events)
        advance(tx, run_id)


def recover(tx: Transaction, run_id: str) -> None:
    answer(tx, decisions.recovery(tx.get(RUN, run_id)), "recover")


def report(tx: Transaction, run_id: str, new: NewReport) -> None:
    run = tx.get(RUN, run_id)
    record(
        tx,
        run_id,
        decisions.report(
            run,
            context_of(tx, run),
            new.gate,
            new.commit,
            passed=new.passed,
            words=new.summary,
            by=tx.actor,
        ),
    )
    advance(tx, run_id)


def signal(tx: Transaction, run_id: str, new: NewSignal) -> None:
    run = tx.get(RUN, run_id)
    context = context_of(tx, run)
    record(tx, run_id, waits.signal(run, context, new.name, new.outcome, new.text, tx.actor))
    advance(tx, run_id)


def ask(tx: Transaction, run_id: str, question: str) -> int:
    """Gives the question's number."""
    run = tx.get(RUN, run_id)
    record(tx, run_id, asking.ask(run, context_of(tx, run), question, tx.actor))
    advance(tx, run_id)
    return len(run.exchanges) + 1


def promote(tx: Transaction, run_id: str, new: NewPromotion | None = None) -> None:
    run, new = tx.get(RUN, run_id), new or NewPromotion()
    if (new.method or run.method) == "pull_request":
        require_forge(tx.get(PROJECT, run.launch.project))
    if events := promotion.promote(run, tx.actor, new.method, new.message, new.tree):
        lift_halt(tx, run)
        record(tx, run_id, events)
    advance(tx, run_id)


def resume_runner(tx: Transaction, name: str) -> None:
    for run_id in pauses.resume(tx, name):
        advance(tx, run_id)


def _fit(question: Question, option: str, values: Values) -> tuple[Values, Errors]:
    if not question.fields or option == halts.STOP.id:
        return {}, {}
    return fit(question.fields, values, closed=True)


def _go_on(tx: Transaction, run: Run, given: Answer, values: Values) -> None:
    assert run.halt
    record(tx, run.id, answers.answered(run, context_of(tx, run), given, values))
    if given.option == "trust" and isinstance(run.last_outcome, SetupChanged):
        trusted = SetupTrusted(revision=run.last_outcome.setup.revision)
        tx.append(PROJECT, run.launch.project, [trusted])
    if run.halt.reason == "runner_paused":
        for run_id in pauses.answered(tx, run.runner.name, given.option):
            advance(tx, run_id)
