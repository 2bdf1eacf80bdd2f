"""Takes a Run as far as it can go without the host or a person, in the append that let it move."""

from collections.abc import Iterable
from functools import partial
from typing import get_args

from commands.ledger.transaction import Transaction
from commands.run import autopilot, dependencies, pauses, promotions
from commands.run.family import relatives
from commands.run.jobs.orders import work_order
from commands.run.people import permissions
from commands.run.recording import context_of, lift_halt, record
from domain.admission import ADMISSION, Pool, admit, release
from domain.fleet import FLEET, LOCAL, gone, lost
from domain.flow.template import ValueMissing
from domain.installation import THIS
from domain.project import PROJECT, WaitNoted
from domain.refusals import Refusal
from domain.run.context import Context
from domain.run.events import (
    GitWork,
    JobEnded,
    JobOrdered,
    PromotionRefused,
    RunEvent,
    RunFailed,
    RunPaused,
    RunQueued,
    TurnAwaited,
    Work,
)
from domain.run.evolve import RUN
from domain.run.jobs.outcomes import Failed
from domain.run.next_step import next_step
from domain.run.state import Run
from domain.runner import RUNNER
from domain.values import Problem

BROKEN = Problem(code="internal_error", message="Signoff could not start this Run's next step.")


def advance(tx: Transaction, run_id: str) -> None:
    _drive(tx, run_id)
    fill_slots(tx)


def advance_all(tx: Transaction, run_ids: Iterable[str]) -> None:
    _drive_all(tx, run_ids)
    fill_slots(tx)


def _drive_all(tx: Transaction, run_ids: Iterable[str]) -> None:
    """Those with the best claim go first, since there may be slots for only some."""
    for run in sorted(
        tx.readable(RUN, run_ids), key=lambda run: dependencies.claim_of(tx, run).rank
    ):
        if problem := tx.try_isolated(partial(_drive, run_id=run.id)):
            tx.try_isolated(partial(_fail, run_id=run.id, problem=problem))


def fill_slots(tx: Transaction) -> None:
    while first := tx.get(ADMISSION, THIS).next_in_line(tx.limits.caps, tx.get(FLEET, THIS)):
        next_run = first[0]
        if tx.try_isolated(partial(_drive, run_id=next_run)):  # It must not hold up the queue.
            give_up_place(tx, next_run)
            tx.try_isolated(partial(_fail, run_id=next_run, problem=BROKEN))


def abandon_job(tx: Transaction, run_id: str, problem: Problem) -> None:
    """The job is over, and what it means for the Run cannot be recorded."""
    if job := tx.get(RUN, run_id).job:
        record(tx, run_id, [JobEnded(number=job.number, outcome=Failed(problem=problem))])
    _fail(tx, run_id, problem)
    fill_slots(tx)


def _fail(tx: Transaction, run_id: str, problem: Problem) -> None:
    run = tx.get(RUN, run_id)
    record(tx, run_id, [] if run.job or run.ended else [RunFailed(problem=problem)])
    _drive(tx, run_id)


def give_up_place(tx: Transaction, run_id: str) -> None:
    tx.append(ADMISSION, THIS, release(tx.get(ADMISSION, THIS), run_id))


def _drive(tx: Transaction, run_id: str) -> None:
    run = tx.get(RUN, run_id)
    context = context_of(tx, run)
    if not (run.job or (run.attempt and run.attempt.session)):
        permissions.forget_all(tx, run)
    while events := _next_events(tx, run := tx.get(RUN, run_id), context) or autopilot.step(
        tx, run, context
    ):
        record(tx, run_id, events)
    if run.ended:
        lift_halt(tx, run)
        permissions.forget_all(tx, run)
    elif run.halt and run.halt.reason == "interrupted":
        permissions.withdraw_open(tx, run)
    if run.ended or not (run.job or (run.lifecycle.queued and not run.lifecycle.queued.blocked_by)):
        give_up_place(tx, run_id)
        pauses.note(tx, run)
        _note_wait(tx, run)
    for first in promotions.pass_turn(tx, run):
        tx.try_isolated(partial(_drive, run_id=first))
    if moved := relatives.attend(tx, tx.get(RUN, run_id)):
        _drive_all(tx, moved)
    if run.ended and (released := dependencies.tell_task(tx, run)):
        _drive_all(tx, released)


def _note_wait(tx: Transaction, run: Run) -> None:
    waits = not run.ended and bool(run.requests.open_permissions or run.policy.mode == "autopilot")
    if waits != (run.id in tx.get(PROJECT, run.launch.project).waiting):
        tx.append(PROJECT, run.launch.project, [WaitNoted(run=run.id, waits=waits)])


def _next_events(tx: Transaction, run: Run, context: Context) -> list[RunEvent]:
    try:
        step = next_step(run, context)
        return step if isinstance(step, list) else _order(tx, run, step)
    except ValueMissing as missing:
        return [RunFailed(problem=Problem.of(missing))]


def _order(tx: Transaction, run: Run, work: Work) -> list[RunEvent]:
    if work == "agent" and (problem := tx.get(RUNNER, run.runner.name).problem):
        return [RunPaused(problem=problem)]
    if (
        work == "land"
        and run.jobs.host != LOCAL
        and not tx.get(FLEET, THIS).host(run.jobs.host).present
    ):
        return [
            PromotionRefused(problem=lost(run.jobs.host))
        ]  # It would keep its turn from the rest.
    if work == "land" and not promotions.take_turn(tx, run):
        return [] if run.promotion.awaits_turn else [TurnAwaited()]
    if blocked_by := dependencies.blockers(tx, run):
        return _queued(run, RunQueued(blocked_by=blocked_by))
    pool: Pool = "git" if work in (*get_args(GitWork), "read_setup") else run.launch.pool
    admission, fleet, claim = (
        tx.get(ADMISSION, THIS),
        tx.get(FLEET, THIS),
        dependencies.claim_of(tx, run),
    )
    if claim.needs.host and fleet.host(claim.needs.host).removed:
        return [RunFailed(problem=gone(claim.needs.host))]
    tx.append(ADMISSION, THIS, admit(admission, run.id, pool, claim, tx.limits.caps, fleet))
    if not (host := tx.get(ADMISSION, THIS).hosts.get(run.id)):
        has_a_host = fleet.place(claim.needs, {})
        return _queued(run, RunQueued(lacks="" if has_a_host else claim.needs.words))
    try:
        work_order(tx, run, work)
    except Refusal as refusal:  # Say so now: the host would never get it.
        return [RunFailed(problem=Problem.of(refusal))]
    return [JobOrdered(number=run.jobs.count + 1, work=work, host=host)]


def _queued(run: Run, queued: RunQueued) -> list[RunEvent]:
    return [] if run.lifecycle.queued == queued else [queued]
