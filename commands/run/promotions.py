"""Promotions to one target take turns."""

from commands.ledger.transaction import Transaction
from domain.promotion import TARGET, QueueJoined, QueueLeft, target_id
from domain.run.evolve import RUN
from domain.run.state import Run


def take_turn(tx: Transaction, run: Run) -> bool:
    """Joins the queue, and says whether it is this Run's turn. A quarantined Run loses its own."""
    id = target_id(run.launch.project, run.launch.target_branch)
    if run.id not in tx.get(TARGET, id).queue:
        tx.append(TARGET, id, [QueueJoined(run=run.id)])
    while not any(tx.readable(RUN, first := tx.get(TARGET, id).queue[:1])):
        tx.append(TARGET, id, [QueueLeft(run=first[0])])
    return first == (run.id,)


def pass_turn(tx: Transaction, run: Run) -> tuple[str, ...]:
    """One that waits for a person gives up its place. Gives the Run that is then first."""
    if run.promotion.requested and not run.halt:
        return ()
    id = target_id(run.launch.project, run.launch.target_branch)
    if run.id not in tx.get(TARGET, id).queue:
        return ()
    tx.append(TARGET, id, [QueueLeft(run=run.id)])
    return tx.get(TARGET, id).queue[:1]
