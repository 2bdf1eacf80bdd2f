"""Routes for promoting a Run, and for what a published Run waits on."""

from functools import partial

from fastapi import APIRouter, Response

from commands.run import actions
from commands.run.jobs import remote
from domain.refusals import Refusal
from schemas.api.promotion import NewPromotion, NewSignal
from schemas.api.run import RunView
from web.api.run import act, get_run
from web.call import Decider, Member

router = APIRouter(tags=["promotion"])


@router.post("/runs/{id}/promote")
async def promote(
    call: Decider, id: str, response: Response, new: NewPromotion | None = None
) -> RunView:
    """Promotes the Run.

    Replies 200 once it has landed or is published, or else 202 while it waits.
    """
    command = partial(actions.promote, new=new)
    run = await act(call, id, response, command, lambda run: not run.promoting)
    is_proposed = run.published and run.published.awaits_merge
    if response.status_code == 200 and not (run.status == "done" or is_proposed):
        problem = run.problem or run.blockers[0].problem
        raise Refusal(problem.code, problem.message)
    return run


@router.post("/runs/{id}/refresh")
async def refresh(call: Member, id: str) -> RunView:
    """Checks the published branch, its pull request and its CI now."""
    if problem := await remote.look(call.services.ledger, call.host, id):
        raise Refusal(problem.code, problem.message)
    return await get_run(call, id)


@router.post("/runs/{id}/signals")
async def signal(call: Member, id: str, new: NewSignal) -> RunView:
    await call.execute(lambda tx: actions.signal(tx, id, new))
    return await get_run(call, id)
