from functools import partial

from fastapi import APIRouter, Response

from commands.ledger.transaction import Transaction
from commands.run import answering
from domain.request import RequestState
from queries import request as queries
from schemas.api.base import Page
from schemas.api.request import NewAnswer, RequestView, Saved
from web.api.cursors import Cursor
from web.call import ApiCall

router = APIRouter(tags=["requests"])


@router.get("/inbox")
async def inbox(call: ApiCall, cursor: Cursor = None) -> Page[RequestView]:
    return await call.read(partial(queries.inbox, after=cursor))


@router.get("/requests/{id}")
async def get_request(call: ApiCall, id: str) -> RequestView:
    return await call.read(partial(queries.request, id=await call.resolve("request", id)))


@router.post("/requests/{id}/answer")
async def answer(call: ApiCall, id: str, new: NewAnswer, response: Response) -> Saved:
    """Gives 200 if the answer has taken effect, or 202 if it is saved and on its way."""
    id = await call.resolve("request", id)

    def save(tx: Transaction) -> tuple[RequestState, str | None]:
        given = (new.option, new.text or "", new.values)
        return answering.answer(
            tx, id, *given, confirmed=new.confirm, remember=new.remember
        ), answering.warning(tx, id)

    state, warning = await call.execute(save)
    response.status_code = 200 if state == "delivered" else 202
    return Saved(id=id, state=state, warning=warning)


@router.post("/requests/{id}/retry", status_code=202)
async def retry(call: ApiCall, id: str) -> Saved:
    id = await call.resolve("request", id)
    return Saved(id=id, state=await call.execute(lambda tx: answering.retry(tx, id)))
