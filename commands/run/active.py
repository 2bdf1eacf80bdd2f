"""The Runs that have a job on the host. All that Signoff owes the host is found through them."""

from commands.ledger.transaction import Transaction
from commands.run.driver import give_up_place
from domain.admission import ADMISSION
from domain.installation import THIS
from domain.refusals import Refusal
from domain.request import REQUEST
from domain.run.history import RUN
from domain.run.state import Run


def active_runs(tx: Transaction) -> list[Run]:
    runs = []
    for id in tx.get(ADMISSION, THIS).holders:
        try:
            run = tx.get(RUN, id)
            for request in run.permissions:
                tx.get(REQUEST, request)
        except Refusal:  # It is quarantined, and must not keep a slot from the others.
            give_up_place(tx, id)
        else:
            runs.append(run)
    return runs
