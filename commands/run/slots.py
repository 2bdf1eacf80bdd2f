"""Who holds a slot, and who gets the next free one."""

from commands.ledger.transaction import Transaction
from commands.run.recording import tracked
from domain.admission import ADMISSION, release
from domain.fleet import FLEET
from domain.installation import THIS
from domain.refusals import Refusal
from domain.run.evolve import RUN
from domain.run.state import Run


def first_in_line(tx: Transaction) -> list[str]:
    """The queued Run that could take a slot now, if there is one."""
    first = tx.get(ADMISSION, THIS).next_to_admit(tx.limits.caps, tx.get(FLEET, THIS))
    return [first[0]] if first else []


def offer_free_slots(tx: Transaction) -> None:
    """Wakes the first Run in line, after a change that makes room, such as a host's return."""
    tx.touch(*first_in_line(tx))


def give_up_place(tx: Transaction, run_id: str) -> None:
    """Releases the Run's slot, or its place in the queue."""
    tx.append(ADMISSION, THIS, release(tx.get(ADMISSION, THIS), run_id))


def active_runs(tx: Transaction, host: str | None = None) -> list[Run]:
    """The Runs that hold a slot, on one host or on any."""
    runs = []
    for id in (id for id, its in tx.get(ADMISSION, THIS).hosts.items() if host in (its, None)):
        try:
            run = tx.get(RUN, id)
            tracked(tx, run)  # This raises if one of the Run's requests is quarantined.
        except Refusal:  # A quarantined Run must not keep a slot from the others.
            give_up_place(tx, id)
        else:
            runs.append(run)
    return runs
