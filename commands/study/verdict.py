"""Records a person's verdict on a study. A verdict changes no Run."""

from commands.connection import mask_of
from commands.ledger.transaction import Transaction
from domain.run.evolve import RUN
from domain.study.events import VerdictRecorded
from domain.study.state import STUDY, decide
from domain.task.state import TASK
from schemas.api.study import NewVerdict


def record_verdict(tx: Transaction, id: str, new: NewVerdict) -> None:
    study = tx.get(STUDY, id)
    reason = mask_of(tx, tx.get(TASK, study.opened.task).project).text(new.reason)
    verdict = VerdictRecorded(
        outcome=new.outcome, winner=new.winner, reason=reason, by=tx.actor, at=tx.now
    )
    assessing = any(not run.ended for run in tx.readable(RUN, study.assessors))
    tx.append(STUDY, id, decide(study, verdict, new.supersedes, assessing=assessing))
