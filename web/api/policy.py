"""Routes for approval modes, grants, rules and the record of a Run's tool calls."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query

from commands import policy
from domain.action import Action
from queries import policy as queries
from schemas.api import policy as schema
from schemas.api.base import Created, Page
from schemas.api.run import RunView
from web.api.run import get_run
from web.call import Admin, Decider, Member, Viewer
from web.cursors import Cursor
from web.replay import ReplayViewer

router = APIRouter(tags=["policy"])
Position = Annotated[int, Path(ge=0, lt=2**63)]
Command = Annotated[str, Query(max_length=schema.COMMAND_MAX)]


@router.post("/runs/{id}/mode")
async def change_mode(call: Decider, id: str, new: schema.NewMode) -> RunView:
    """Changes the Run's mode for every node from now on, and decides its open requests again."""
    await call.execute(lambda tx: policy.change_mode(tx, id, new.mode))
    return await get_run(call, id)


@router.post("/runs/{id}/grants/revoke", status_code=204)
async def revoke_grant(call: Member, id: str, grant: schema.GrantToRevoke) -> None:
    await call.execute(lambda tx: policy.revoke_grant(tx, id, grant.scope))


@router.get("/runs/{id}/calls")
async def list_calls(call: ReplayViewer, id: str, cursor: Cursor = None) -> Page[schema.CallView]:
    return await call.read(partial(queries.calls, run=id, after=cursor))


@router.get("/runs/{id}/calls/{position}")
async def get_call(call: Viewer, id: str, position: Position) -> Action:
    return await queries.action(await call.reader(), id, position)


@router.post("/projects/{id}/rules", status_code=201)
async def add_rule(call: Admin, id: str, new: schema.NewRule) -> Created:
    rule = await call.execute(lambda tx: policy.add_rule(tx, id, new.effect, new.command))
    return Created(id=rule)


@router.get("/projects/{id}/verdicts")
async def try_command(call: Viewer, id: str, command: Command) -> schema.TriedCommand:
    """Tries a shell command against the project's rules, in each mode. It runs nothing."""
    return await queries.try_command(await call.reader(), id, command)


@router.delete("/projects/{id}/rules/{rule}", status_code=204)
async def remove_rule(call: Admin, id: str, rule: str) -> None:
    await call.execute(lambda tx: policy.remove_rule(tx, id, rule))


@router.post("/requests/{id}/rules", status_code=204)
async def add_rules_from(call: Admin, id: str, new: schema.RuleFromRequest) -> None:
    """Adds project rules for calls like the one in this permission request."""
    await call.execute(lambda tx: policy.add_rules_from(tx, id, new.effect))
