"""The routes of the inbox, and of answering, assigning and cancelling a request."""

from functools import partial

from fastapi import APIRouter, Request, Response

from commands import delivery
from commands import request as commands
from commands.task import clarifications
from domain import numbers
from domain.form import Values
from domain.refusals import Invalid
from domain.request.kinds.secret import PROVIDE
from domain.request.state import REQUEST
from queries import inbox as inbox_queries
from queries import request as queries
from schemas.api.base import Page
from schemas.api.request import NewAnswer, NewAssignee, RequestView, Saved
from schemas.api.task import Reason
from web.api.connection import history_warning
from web.call import Decider, Member, Viewer
from web.cursors import Cursor

router = APIRouter(tags=["requests"])


@router.get("/inbox")
async def inbox(call: Viewer, mine: bool = False, cursor: Cursor = None) -> Page[RequestView]:
    """Lists the requests that are open, or answered and not yet delivered.

    `mine` keeps those that are assigned to you, or else launched by you, or else nobody's.
    """
    return await call.read(
        partial(inbox_queries.inbox, rights=call.rights, mine=mine, after=cursor)
    )


@router.get("/requests/{id}")
async def get_request(call: Viewer, id: str) -> RequestView:
    return (await call.read(partial(queries.request, id=id))).for_caller(call.rights)


@router.post("/requests/{id}/answer")
async def answer(
    call: Decider, id: str, new: NewAnswer, request: Request, response: Response
) -> Saved:
    """Saves an answer. Replies 200 if it has taken effect, or 202 if it is still on its way."""
    if new.values:
        new.values = _exact_values(await request.body())
    state, warning = await call.execute(lambda tx: commands.answer(tx, id, new))
    if new.option == PROVIDE.id:
        asked = await call.consult(lambda tx: tx.get(REQUEST, id))
        if name := asked.question.secret:
            warning = warning or await history_warning(call, asked.project, {name: new.text or ""})
    response.status_code = 200 if state == "delivered" else 202
    return Saved(id=id, state=state, warning=warning)


@router.post("/requests/{id}/retry", status_code=202)
async def retry(call: Member, id: str) -> Saved:
    return Saved(id=id, state=await call.execute(lambda tx: delivery.retry(tx, id)))


@router.post("/requests/{id}/assign", status_code=204)
async def assign(call: Member, id: str, new: NewAssignee) -> None:
    await call.execute(lambda tx: commands.assign(tx, id, new.assignee))


@router.post("/requests/{id}/cancel", status_code=204)
async def cancel(call: Decider, id: str, why: Reason | None = None) -> None:
    """Cancels a clarification. The task can then be launched, as after an answer."""
    await call.execute(lambda tx: clarifications.cancel(tx, id, why.reason if why else ""))


def _exact_values(body: bytes) -> Values:
    """Reads the values from the body again, because FastAPI has rounded their fractions."""
    try:
        values: Values = numbers.exact(numbers.parse(body)["values"])
    except ValueError as error:
        raise Invalid("invalid_values", f"The values cannot be read: {error}.") from None
    return values
