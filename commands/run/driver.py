"""Takes a Run's next steps until it needs the host or a person."""

from typing import get_args

from commands.ledger.transaction import Transaction
from commands.run import autopilot, dependencies, promotions
from commands.run.jobs.orders import work_order
from commands.run.recording import context_of, record
from domain.admission import ADMISSION, Pool, admit
from domain.fleet import FLEET, LOCAL, gone, lost
from domain.flow.template import ValueMissing
from domain.installation import THIS
from domain.refusals import Refusal
from domain.run import events as e
from domain.run.context import Context
from domain.run.next_step import next_step
from domain.run.state import Run
from domain.runner import RUNNER
from domain.values import Problem


def take_next_steps(tx: Transaction, run: Run) -> None:
    context = context_of(tx, run)
    while events := _next_events(tx, run, context) or autopilot.step(tx, run, context):
        run = record(tx, run.id, events)


def _next_events(tx: Transaction, run: Run, context: Context) -> list[e.RunEvent]:
    try:
        step = next_step(run, context)
        return step if isinstance(step, list) else _order_job(tx, run, step)
    except ValueMissing as missing:
        return [e.RunFailed(problem=Problem.of(missing))]


def _order_job(tx: Transaction, run: Run, work: e.Work) -> list[e.RunEvent]:
    """Orders the work from a host, or records what the Run has to wait for first."""
    fleet, own_host = tx.get(FLEET, THIS), run.jobs.host
    if work == "agent" and (problem := tx.get(RUNNER, run.runner.name).problem):
        return [e.RunPaused(problem=problem)]
    if work == "land" and own_host != LOCAL and not fleet.host(own_host).present:
        return [e.PromotionRefused(problem=lost(own_host))]  # It would keep its turn from the rest.
    if work == "land" and not promotions.take_turn(tx, run):
        return [] if run.promotion.awaits_turn else [e.TurnAwaited()]
    if blocked_by := dependencies.blockers(tx, run):
        return _queued(run, e.RunQueued(blocked_by=blocked_by))
    pool: Pool = "git" if work in (*get_args(e.GitWork), "read_setup") else run.launch.pool
    admission, claim = tx.get(ADMISSION, THIS), dependencies.claim_of(tx, run)
    if claim.needs.host and fleet.host(claim.needs.host).removed:
        return [e.RunFailed(problem=gone(claim.needs.host))]
    tx.append(ADMISSION, THIS, admit(admission, run.id, pool, claim, tx.limits.caps, fleet))
    if not (host := tx.get(ADMISSION, THIS).hosts.get(run.id)):
        has_a_host = fleet.place(claim.needs, {})
        return _queued(run, e.RunQueued(lacks="" if has_a_host else claim.needs.words))
    try:
        work_order(tx, run, work)
    except Refusal as refusal:  # The host would never get this order, so the Run fails now.
        return [e.RunFailed(problem=Problem.of(refusal))]
    return [e.JobOrdered(number=run.jobs.count + 1, work=work, host=host)]


def _queued(run: Run, queued: e.RunQueued) -> list[e.RunEvent]:
    return [] if run.lifecycle.queued == queued else [queued]
