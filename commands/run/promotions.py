"""Promotions to one target take turns."""

from commands.ledger.transaction import Transaction
from domain.promotion import TARGET, QueueJoined, QueueLeft, target_id
from domain.run.evolve import RUN
from domain.run.state import Run


def take_turn(tx: Transaction, run: Run) -> bool:
    """Joins the target's queue, and returns whether it is this Run's turn.

    A quarantined Run at the front loses its place.
    """
    id = target_id(run.launch.project, run.launch.target_branch)
    if run.id not in tx.get(TARGET, id).queue:
        tx.append(TARGET, id, [QueueJoined(run=run.id)])
    while not any(tx.readable(RUN, first := tx.get(TARGET, id).queue[:1])):
        tx.append(TARGET, id, [QueueLeft(run=first[0])])
    return first == (run.id,)


def pass_turn(tx: Transaction, run: Run) -> None:
    """A Run that is done, or waits for a person, leaves the queue, and the next Run goes on."""
    id = target_id(run.launch.project, run.launch.target_branch)
    if (run.halt or not run.promotion.requested) and run.id in tx.get(TARGET, id).queue:
        tx.append(TARGET, id, [QueueLeft(run=run.id)])
        tx.touch(*tx.get(TARGET, id).queue[:1])
