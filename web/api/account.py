from secrets import token_urlsafe

from fastapi import APIRouter

from commands import account
from domain.account import CredentialKind
from domain.refusals import Refusal
from queries.account import credential, tokens
from schemas.api.account import Health, LinkView, NewToken, TokenSummary, TokenView
from schemas.api.base import Page
from web.call import ApiCall, Call

router = APIRouter(tags=["account"])


@router.get("/health")
async def health(call: ApiCall) -> Health:
    await call.reader()
    ledger = call.services.ledger
    return Health(installation=ledger.id, host=call.host.process, caught_up=not call.catching_up)


@router.post("/tokens", status_code=201)
async def create_token(call: ApiCall, new: NewToken) -> TokenView:
    return await _issue(call, "token", new.name)


@router.get("/tokens")
async def list_tokens(call: ApiCall) -> Page[TokenSummary]:
    return Page(items=await tokens(call.services.reader, call.credential.actor.id))


@router.delete("/tokens/{id}", status_code=204)
async def revoke_token(call: ApiCall, id: str) -> None:
    await call.execute(lambda tx: account.end(tx, id))


@router.post("/signin-links", status_code=201)
async def create_link(call: ApiCall) -> LinkView:
    issued = await _issue(call, "link", "sign-in link")
    return LinkView(url=f"{call.services.url}/signin?code={issued.token}")


@router.post("/signout", status_code=204)
async def sign_out(call: ApiCall) -> None:
    """Ends the session or token that makes the call."""
    await call.execute(lambda tx: account.end(tx, call.credential.id))


async def _issue(call: Call, type: CredentialKind, label: str) -> TokenView:
    secret = "so_" + token_urlsafe(32)
    id = await call.execute(lambda tx: account.issue(tx, type, label, secret))
    if call.once and not await credential(call.services.reader, type, secret):
        raise Refusal("already_issued", "That call has been made, and a secret is shown only once.")
    return TokenView(id=id, token=secret)
