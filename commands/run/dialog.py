"""What people do in a dialog."""

from commands.access import require_may_steer
from commands.connection import mask_of_run
from commands.ledger.transaction import Transaction
from commands.run.recording import context_of, record
from domain.run.dialog import turns
from domain.run.evolve import RUN


def send(tx: Transaction, run_id: str, text: str) -> int:
    """Saves a message, and returns its number. Once this commits, no crash can lose its turn."""
    require_may_steer(tx, run := tx.get(RUN, run_id))
    saved = turns.send(run, context_of(tx, run), mask_of_run(tx, run).text(text), tx.actor)
    record(tx, run_id, [saved])
    return saved.number


def close(tx: Transaction, run_id: str) -> None:
    require_may_steer(tx, run := tx.get(RUN, run_id))
    record(tx, run_id, turns.close(run, context_of(tx, run).flow))
