"""Takes in what the host reports. Any report may come twice, and then changes nothing."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import assert_never

from commands.ledger.transaction import Transaction
from commands.run import permissions
from commands.run.active import active_runs
from commands.run.driver import advance
from commands.run.recording import flow_of, record, withdraw_gate
from domain.installation import INSTALLATION, THIS, HostJoined
from domain.refusals import Refusal
from domain.run import events as e
from domain.run import evidence, gates, results
from domain.run.outcomes import TargetMerged, crashed
from domain.run.state import RUN, Run
from domain.values import Problem
from schemas.host import Acted, Asked, Batch, Ended, Entry, JobId, Report, SessionOpened, Settled

KEEP_ENTRY = """
    INSERT INTO transcripts AS old (run, job, number, sequence, kind, at, title, text, status)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (run, job, number) DO UPDATE SET (sequence, revision, title, text, status) =
        (excluded.sequence, excluded.revision, excluded.title, excluded.text, excluded.status)
    WHERE excluded.sequence > old.sequence
"""
PRESSURE = Problem(
    code="host_pressure",
    message="The host's journal is nearly full, so it has stopped reading this agent's output. "
    "Nothing is lost, and the Run continues by itself when the backlog drains. If this lasts, "
    "check the free space on the host's disk.",
)


def receive(tx: Transaction, batch: Batch, dropped: Callable[[Report, Refusal], None]) -> None:
    """A report that is refused, as one for a quarantined Run is, must not hold up the rest."""
    epochs = tx.get(INSTALLATION, THIS).epochs
    if batch.epoch in epochs[:-1]:
        raise Refusal("stale_epoch", "A newer journal has replaced this host's. Delete this one.")
    if batch.epoch not in epochs:
        _join(tx, batch.epoch, replaces=bool(epochs))
    for sequence, report in batch.reports:
        try:
            tx.nested(partial(_take, sequence=sequence, report=report))
        except Refusal as refusal:
            dropped(report, refusal)
    for run in active_runs(tx):
        if run.host_lost:
            run = record(tx, run.id, [e.HostReturned()])
        _note_pressure(tx, run, batch.pressure_seconds)


def host_lost(tx: Transaction) -> None:
    """Only the host's journal can say what became of the jobs, so they stay owed."""
    for run in active_runs(tx):
        if not run.host_lost:
            record(tx, run.id, [e.HostLost()])


def _join(tx: Transaction, epoch: str, *, replaces: bool) -> None:
    """No job ordered under a lost journal is sent to the new one: it may already have run."""
    lost = crashed("journal_lost", "The host lost its journal, and with it what this job did.")
    for run in active_runs(tx) if replaces else []:
        if run.job:
            job = JobId(project=run.launch.project, run=run.id, number=run.job.number)
            _end_job(tx, run, Ended(job=job, outcome=lost))
    tx.append(INSTALLATION, THIS, [HostJoined(epoch=epoch)])


def _take(tx: Transaction, sequence: int, report: Report) -> None:
    if isinstance(report, Entry):
        at = datetime.fromtimestamp(report.time, UTC)
        place = (report.job.run, report.job.number, report.number, sequence)
        content = (report.kind, at, report.title, report.text, report.status)
        tx.statements.append((KEEP_ENTRY, place + content))
        return
    run = tx.get(RUN, report.job.run)
    if not run.job or run.job.number != report.job.number:
        return
    match report:
        case SessionOpened():
            assert run.attempt
            if run.attempt.session != report.session:
                name = flow_of(tx, run).nodes[run.attempt.node].conversation
                record(tx, run.id, [e.ConversationOpened(name=name, session=report.session)])
        case Asked():
            permissions.ask(tx, run, report)
        case Settled():
            permissions.settle(tx, report)
        case Acted():
            permissions.acted(tx, report)
        case Ended():
            _end_job(tx, run, report)
        case _:
            assert_never(report)


def _end_job(tx: Transaction, run: Run, ended: Ended) -> None:
    job, outcome, snapshot = run.job, ended.outcome, ended.snapshot
    assert job
    withdraw_gate(tx, run)
    permissions.job_ended(tx, run, job.number, snapshot.tree if snapshot else None)
    run = record(tx, run.id, [e.JobEnded(number=job.number, outcome=outcome, usage=ended.usage)])
    if snapshot:
        merged = isinstance(outcome, TargetMerged) and outcome.tree == snapshot.tree
        run = record(tx, run.id, evidence.record_tree(run, snapshot, merged=merged))
    remains = results.Remains(
        output=tx.keep_text(ended.output), log=tx.keep_text(ended.log), last_words=ended.log
    )
    run = record(tx, run.id, results.conclude(run, flow_of(tx, run), job, outcome, remains))
    if run.parked and not permissions.must_wait(tx, run, job.number):
        record(tx, run.id, [e.AgentWoken()])
    advance(tx, run.id)


def _note_pressure(tx: Transaction, run: Run, seconds: float | None) -> None:
    if seconds is None:
        if run.gate and run.gate.reason == "host_pressure":
            withdraw_gate(tx, run)
    elif seconds >= tx.limits.pressure_notice.total_seconds() and run.job and not run.job.warned:
        title, labels = "The host has paused this Run", {"resume": "Resume as it is"}
        record(tx, run.id, [gates.escalation(run, "host_pressure", title, PRESSURE, labels)])
