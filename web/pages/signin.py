from secrets import token_urlsafe

from fastapi import APIRouter, Request
from starlette.responses import HTMLResponse

from commands.account import LIFETIMES, sign_in
from domain.refusals import Gone
from queries.account import credential
from web.call import services_of
from web.pages.rendering import render

router = APIRouter()


@router.get("/signin")
async def signin(request: Request, code: str = "") -> HTMLResponse:
    """The proof is shown only here. The page keeps it in storage that no other port can read."""
    services = services_of(request)
    if not (link := await credential(services.reader, "link", code)):
        raise Gone("link_used", "That link has been used or has expired. Run `signoff signin`.")
    secret, proof = token_urlsafe(32), token_urlsafe(32)
    await services.ledger.execute(lambda tx: sign_in(tx, secret, proof), link.actor)
    response = render("signin.html", proof=proof)
    seconds = int(LIFETIMES["session"].total_seconds())
    response.set_cookie(services.cookie, secret, seconds, httponly=True, samesite="lax")
    return response
