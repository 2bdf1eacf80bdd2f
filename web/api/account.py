from datetime import timedelta
from secrets import token_urlsafe
from typing import Any

from fastapi import APIRouter

from commands import account
from domain.access import Reach
from domain.account import CredentialKind
from domain.refusals import Refusal
from queries.account import credential, tokens
from schemas.api.account import Health, LinkView, NewToken, TokenSummary, TokenView
from schemas.api.base import Page
from web.call import Anybody, Call, Holder

router = APIRouter(tags=["account"])


@router.get("/health")
async def health(call: Anybody) -> Health:
    await call.reader()
    ledger = call.services.ledger
    return Health(installation=ledger.id, host=call.host.process, caught_up=not call.catching_up)


@router.post("/tokens", status_code=201)
async def create_token(call: Holder, new: NewToken) -> TokenView:
    projects = new.projects and tuple([await call.visible("project", p) for p in new.projects])
    reach, lifetime = Reach(scopes=new.scopes, projects=projects), timedelta(days=new.days)
    return await _issue(call, "token", label=new.name, reach=reach, lifetime=lifetime)


@router.get("/tokens")
async def list_tokens(call: Holder) -> Page[TokenSummary]:
    return Page(items=await tokens(await call.reader(), call.actor.id))


@router.delete("/tokens/{token}", status_code=204)
async def revoke_token(call: Holder, token: str) -> None:
    await call.execute(lambda tx: account.end(tx, call.actor.id, token))


@router.post("/signin-links", status_code=201)
async def create_link(call: Holder) -> LinkView:
    issued = await _issue(call, "link")
    return LinkView(url=f"{call.services.url}/signin?code={issued.token}")


@router.post("/signout", status_code=204)
async def sign_out(call: Anybody) -> None:
    """Ends the session or token that makes the call."""
    await call.execute(lambda tx: account.end(tx, call.actor.id, call.credential.id))


async def _issue(call: Call, type: CredentialKind, **terms: Any) -> TokenView:
    secret = "so_" + token_urlsafe(32)
    id = await call.execute(lambda tx: account.issue(tx, call.actor.id, type, secret, **terms))
    if call.once and not await credential(call.services.reader, type, secret):
        raise Refusal("already_issued", "That call has been made, and a secret is shown only once.")
    return TokenView(id=id, token=secret)
