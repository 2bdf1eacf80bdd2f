"""What a change of one Run means for its parent and its children."""

from commands.ledger.transaction import Transaction
from commands.run.recording import record
from commands.run.requests import job_requests
from domain.project import PROJECT
from domain.run.events import ModeCapped, ModeChanged
from domain.run.evolve import RUN
from domain.run.family import children
from domain.run.lifecycle import controls
from domain.run.requests.autopilot import mode_of
from domain.run.state import Run


def keep_family_in_step(tx: Transaction, run: Run) -> None:
    """Stops the children that a Run no longer wants, and tells its parent when it has ended."""
    for child in tx.readable(RUN, run.family.live):
        if not child.ended and run.wants(child.id):
            _cap_mode(tx, run, child)
            record(tx, child.id, children.renewal(run, child))
        elif not child.ended:
            record(tx, child.id, controls.stop(child))
    for parent in tx.readable(RUN, [run.parent] if run.parent and run.ended else []):
        if run.id in parent.family.live:
            record(tx, parent.id, [children.ending(run)])


def _cap_mode(tx: Transaction, run: Run, child: Run) -> None:
    """A child's mode is never laxer than its parent's. One that was at the cap follows the cap."""
    project = tx.get(PROJECT, run.launch.project)
    if (ceiling := mode_of(run, project)) != child.policy.ceiling:
        follows = mode_of(child, project) == child.policy.ceiling
        record(tx, child.id, [ModeCapped(ceiling=ceiling), *[ModeChanged(mode=ceiling)] * follows])
        job_requests.reconsider(tx, child.id)
