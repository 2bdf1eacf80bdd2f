"""What people do in a dialog."""

from commands.access import require_may_use_mode
from commands.connection import mask_of_run
from commands.ledger.transaction import Transaction
from commands.run.recording import context_of, record
from domain.project import PROJECT
from domain.run.dialog import turns
from domain.run.evolve import RUN
from domain.run.requests.autopilot import mode_of
from domain.run.state import Run


def send(tx: Transaction, run_id: str, text: str) -> int:
    """Saves a message, and returns its number. Once this commits, no crash can lose its turn."""
    run = _steered(tx, run_id)
    saved = turns.send(run, context_of(tx, run), mask_of_run(tx, run).text(text), tx.actor)
    record(tx, run_id, [saved])
    return saved.number


def close(tx: Transaction, run_id: str) -> None:
    run = _steered(tx, run_id)
    record(tx, run_id, turns.close(run, context_of(tx, run).flow))


def _steered(tx: Transaction, run_id: str) -> Run:
    run = tx.get(RUN, run_id)
    require_may_use_mode(tx, run.launch.project, mode_of(run, tx.get(PROJECT, run.launch.project)))
    return run
