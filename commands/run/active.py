"""The Runs that have a job on a host. All that Signoff owes a host is found through them."""

from commands.ledger.transaction import Transaction
from commands.run.driver import give_up_place
from domain.admission import ADMISSION
from domain.installation import THIS
from domain.refusals import Refusal
from domain.request import REQUEST
from domain.run.evolve import RUN
from domain.run.state import Run


def active_runs(tx: Transaction, host: str | None = None) -> list[Run]:
    runs = []
    for id in (id for id, its in tx.get(ADMISSION, THIS).hosts.items() if host in (its, None)):
        try:
            run = tx.get(RUN, id)
            for request in run.requests.permissions:
                tx.get(REQUEST, request)
        except Refusal:  # It is quarantined, and must not keep a slot from the others.
            give_up_place(tx, id)
        else:
            runs.append(run)
    return runs
