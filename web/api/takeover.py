"""Routes for taking a Run over by hand, and for giving it back."""

from functools import partial

from fastapi import APIRouter, Response

from commands.run import takeover
from domain.refusals import Refusal
from domain.run.evolve import RUN
from schemas.api.run import RunView
from schemas.api.takeover import NewReturn
from schemas.host.branches import CommitId
from schemas.host.queries import Checkout
from web.api.run import act
from web.call import Decider, Member

router = APIRouter(tags=["takeover"])


@router.post("/runs/{id}/takeover")
async def take_over(call: Decider, id: str, response: Response) -> RunView:
    """Takes the Run over. Replies 200 once the worktree is ready, or 202 if that takes a while."""
    run = await act(call, id, response, takeover.claim, _is_ready)
    if response.status_code == 200 and not run.takeover and run.problem:
        raise Refusal(run.problem.code, run.problem.message)
    return run


@router.post("/runs/{id}/return")
async def give_back(
    call: Member, id: str, response: Response, new: NewReturn | None = None
) -> RunView:
    command = partial(takeover.give_back, commits=new.commits if new else None)
    run = await act(call, id, response, command, _is_back)
    if response.status_code == 200 and run.takeover and run.problem:
        raise Refusal(run.problem.code, run.problem.message)
    return run


@router.post("/runs/{id}/release")
async def release(call: Member, id: str, response: Response) -> RunView:
    """Ends somebody's takeover. What they left in the worktree stays, and is checked."""
    return await act(call, id, response, takeover.release, _is_back)


@router.get("/runs/{id}/commits")
async def get_commits(call: Member, id: str, have: CommitId | None = None) -> Checkout:
    """Returns a git pack of the Run's branch, without what the commit that you `have` contains."""
    query = await call.consult(lambda tx: takeover.pack_query(tx, id, have))
    host = await call.consult(lambda tx: tx.get(RUN, id).jobs.host)
    return await call.host.ask(host, query, Checkout)


def _is_ready(run: RunView) -> bool:
    return not run.takeover or bool(run.takeover.commit)


def _is_back(run: RunView) -> bool:
    return not (run.takeover and run.takeover.returning)
