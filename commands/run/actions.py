"""What people do to a Run and its requests."""

from commands.ledger.transaction import Transaction
from commands.run import pauses, permissions
from commands.run.driver import advance
from commands.run.recording import flow_of, record
from domain.project import PROJECT, SetupTrusted
from domain.refusals import Gone
from domain.request import ADVICE, REQUEST, Answer, RequestState, retry_delivery, save_answer
from domain.run import decisions
from domain.run.outcomes import SetupChanged
from domain.run.state import RUN, Run


def answer(tx: Transaction, request_id: str, option: str, text: str = "") -> RequestState:
    """Once this commits, the answer is owed to the agent whatever dies next."""
    request = tx.get(REQUEST, request_id)
    run = tx.get(RUN, request.run)
    if request.state == "open" and run.job and run.job.ending == "stop":
        raise Gone("no_longer_pending", ADVICE["no_longer_pending"])
    given = Answer(option=option, text=text, by=tx.actor, at=tx.now)
    if events := save_answer(request, given):
        if request.job is None:
            tx.append(REQUEST, request_id, events)
            _pass_gate(tx, run, given)
        else:
            permissions.answered(tx, request_id, events)
        advance(tx, run.id)
    return tx.get(REQUEST, request_id).state


def retry(tx: Transaction, request_id: str) -> RequestState:
    request = tx.get(REQUEST, request_id)
    tx.append(REQUEST, request_id, retry_delivery(request))
    return request.state


def stop(tx: Transaction, run_id: str) -> None:
    record(tx, run_id, decisions.stop(tx.get(RUN, run_id)))
    advance(tx, run_id)


def recover(tx: Transaction, run_id: str) -> None:
    answer(tx, decisions.recovery(tx.get(RUN, run_id)), "recover")


def promote(tx: Transaction, run_id: str) -> None:
    record(tx, run_id, decisions.promote(tx.get(RUN, run_id), tx.actor))
    advance(tx, run_id)


def resume_runner(tx: Transaction, name: str) -> None:
    for run_id in pauses.resume(tx, name):
        advance(tx, run_id)


def _pass_gate(tx: Transaction, run: Run, given: Answer) -> None:
    assert run.gate
    comment = tx.keep_text(given.text)
    record(tx, run.id, decisions.pass_gate(run, flow_of(tx, run), given, comment))
    if given.option == "trust" and isinstance(run.last_outcome, SetupChanged):
        trusted = SetupTrusted(revision=run.last_outcome.setup.revision)
        tx.append(PROJECT, run.launch.project, [trusted])
    if run.gate.reason == "runner_paused":
        for run_id in pauses.answered(tx, run.runner.name, given.option):
            advance(tx, run_id)
