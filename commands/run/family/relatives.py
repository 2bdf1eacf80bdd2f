"""What a change of one Run means for its parent and its children."""

from commands.ledger.transaction import Transaction
from commands.run.recording import record
from domain.project import PROJECT
from domain.run.events import ModeCapped, ModeChanged
from domain.run.evolve import RUN
from domain.run.family import children
from domain.run.lifecycle import controls
from domain.run.requests.autopilot import mode_of
from domain.run.state import Run


def attend(tx: Transaction, run: Run) -> list[str]:
    """Gives the Runs that can move now. A child that its parent no longer wants is stopped."""
    moved, project = [], tx.get(PROJECT, run.launch.project)
    ceiling = mode_of(run, project)
    for child in tx.readable(RUN, run.family.live):
        events = [] if child.ended or run.wants(child.id) else controls.stop(child)
        if run.wants(child.id) and not child.ended and child.policy.ceiling != ceiling:
            follows = mode_of(child, project) == child.policy.ceiling
            events = [ModeCapped(ceiling=ceiling), *[ModeChanged(mode=ceiling)] * follows, *events]
        events += children.renewal(run, child)
        record(tx, child.id, events)
        moved += (
            [child.id]
            if events or not (child.jobs.count or child.lifecycle.queued or child.ended)
            else []
        )
    if run.parent and (run.ended or run.spending.starved):
        for parent in tx.readable(RUN, [run.parent]):
            if run.id in parent.family.live:
                moved.append(record(tx, parent.id, [children.ending(run)] if run.ended else []).id)
    return moved
