"""What people do to any request, whether a Run or a task has raised it."""

from commands.access import member_named
from commands.ledger.transaction import Transaction
from commands.run.requests import answering
from commands.task import clarifications
from domain.refusals import Refusal
from domain.request.state import REQUEST, RequestState, assign_request
from schemas.api.request import NewAnswer


def answer(tx: Transaction, id: str, new: NewAnswer) -> tuple[RequestState, str | None]:
    """Saves an answer. Returns the request's state, and any warning for the person."""
    before, text = tx.get(REQUEST, id), new.text or ""
    if before.run:
        answering.answer(
            tx, id, new.option, text, new.values, confirmed=new.confirm, remember=new.remember
        )
    else:
        clarifications.answer(tx, id, new.option, text)
    if before.answer and before.answer.by.id != tx.actor.id:
        return before.state, f"{before.answer.by.name} had already given this answer."
    return tx.get(REQUEST, id).state, answering.warning(tx, id)


def assign(tx: Transaction, id: str, name: str | None) -> None:
    """Puts a Run's request in a person's inbox. Any member may still answer it."""
    request = tx.get(REQUEST, id)
    if not request.run:
        raise Refusal("addressed", "It is put to one person. Correct it, or assign the task.")
    if request.state != "open":
        raise Refusal("not_open", "It needs no answer any more.")
    person = member_named(tx, request.project, name) if name else None
    if not clarifications.may_take(tx, request, person):
        advice = f"{name} launched this Run or took it over, and so cannot approve it."
        raise Refusal("second_person_needed", advice)
    tx.append(REQUEST, id, assign_request(request, person))
