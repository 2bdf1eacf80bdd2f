"""Routes for the caller's own tokens, password and sessions, and the health check."""

from datetime import timedelta
from functools import partial

from fastapi import APIRouter, Request

from commands import account, signin
from domain.access import SCOPES, Reach
from domain.account import WrongPassword
from domain.fleet import LOCAL
from domain.refusals import Forbidden
from queries.account import tokens
from schemas.api.account import Health, LinkView, NewPassword, NewToken, TokenSummary, TokenView
from schemas.api.base import Page
from web.auth.throttle import for_known
from web.call import Anybody, Unrestricted, came_through_home_socket

router = APIRouter(tags=["account"])


@router.get("/health")
async def health(call: Anybody) -> Health:
    await call.reader()
    ledger = call.services.ledger
    return Health(
        installation=ledger.id,
        url=call.services.url,
        host=local.process if (local := call.host.present.get(LOCAL)) else None,
        caught_up=not call.catching_up,
    )


@router.post("/tokens", status_code=201)
async def create_token(call: Unrestricted, new: NewToken) -> TokenView:
    projects = new.projects and tuple([await call.visible("project", p) for p in new.projects])
    # Every token gets `read`, because the reply to any command shows what it changed.
    scopes = tuple(each for each in SCOPES if each in ("read", *new.scopes))
    reach, lifetime = Reach(scopes=scopes, projects=projects), timedelta(days=new.days)
    issue = partial(account.issue, label=new.name, reach=reach, lifetime=lifetime)
    secret, issued = await call.issue(
        "token", lambda tx, secret: issue(tx, call.actor.id, "token", secret)
    )
    return TokenView(id=issued.id, token=secret, expires=issued.expires)


@router.get("/tokens")
async def list_tokens(call: Unrestricted) -> Page[TokenSummary]:
    return call.page_of(await tokens(await call.reader(), call.actor.id))


@router.delete("/tokens/{token}", status_code=204)
async def revoke_token(call: Unrestricted, token: str) -> None:
    await call.execute(lambda tx: account.revoke_token(tx, call.actor.id, token))


@router.post("/tokens/rotate", status_code=204)
async def rotate_home_token(call: Unrestricted, request: Request) -> None:
    """Replaces the owner's token, and ends every credential that descends from it.

    The new token is written only to the server's home. If the server dies before that, it makes
    another when it starts.
    """
    if not came_through_home_socket(request):
        raise Forbidden("home_needed", "Run `signoff token rotate` on Signoff's machine.")
    secret, _ = await call.issue("token", account.replace_home_token)
    call.services.save_home_token(secret)


@router.put("/password", status_code=204)
async def set_password(call: Unrestricted, given: NewPassword) -> None:
    """Sets your password and ends your other sessions. Your tokens keep working."""
    passwords, name = call.services.passwords, call.actor.name.casefold()
    with call.services.throttle.attempt(for_known(name, "signed in")):
        _, old = await call.consult(lambda tx: signin.password_of(tx, name))
        if old and not await passwords.matches(old, given.old):
            raise WrongPassword("The old password is wrong")
    new = await passwords.hash(given.new)
    await call.execute(lambda tx: signin.change_password(tx, old, new))


@router.post("/signin-links", status_code=201)
async def create_link(call: Unrestricted) -> LinkView:
    code, _ = await call.issue(
        "link", lambda tx, code: account.issue(tx, call.actor.id, "link", code)
    )
    return LinkView(url=f"{call.services.url}/signin?code={code}")


@router.post("/signout", status_code=204)
async def sign_out(call: Anybody) -> None:
    """Ends the session or token that makes the call."""
    await call.execute(account.sign_out)


@router.delete("/sessions", status_code=204)
async def sign_out_everywhere(call: Unrestricted) -> None:
    """Ends all your browser sessions and sign-in links. Your tokens keep working."""
    await call.execute(lambda tx: account.end_all(tx, call.actor.id, "session", "link"))
