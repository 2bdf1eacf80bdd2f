"""Routes for signing in, which need no credentials."""

from secrets import token_urlsafe

from fastapi import APIRouter, Response

from commands import signin
from domain.account import WrongPassword
from schemas.api.account import Acceptance, LinkView, OidcStart, SignedIn, SignIn
from schemas.oidc import Handshake
from web.auth.visitor import Stranger, Visitor, new_credential

router = APIRouter(prefix="/signin", tags=["signing in"])


@router.post("/password")
async def with_password(visitor: Stranger, response: Response, given: SignIn) -> SignedIn:
    services, name = visitor.services, given.name.strip().casefold()
    new = new_credential(given.token_name)
    with services.throttle.attempt(visitor.limits(name)):
        actor, hashed = await services.ledger.execute(lambda tx: signin.password_of(tx, name))
        if not await services.passwords.matches(hashed, given.password):
            raise WrongPassword
    await services.ledger.execute(lambda tx: signin.with_password(tx, hashed, new), actor)
    return _signed_in(visitor, response, new, name)


@router.post("/invitation")
async def with_invitation(visitor: Stranger, response: Response, given: Acceptance) -> SignedIn:
    """Accepts an invitation, which works only once, and sets the password."""
    services, new = visitor.services, new_credential(given.token_name)
    actor = await visitor.holder_of("invitation", given.code)
    hashed = await services.passwords.hash(given.password)
    await services.ledger.execute(lambda tx: signin.with_invitation(tx, hashed, new), actor)
    return _signed_in(visitor, response, new, actor.name)


@router.post("/oidc")
async def begin_oidc(visitor: Stranger, response: Response, given: OidcStart) -> LinkView:
    """Returns the provider's sign-in address. This is a POST so that no other site can begin it."""
    if given.code:
        await visitor.holder_of("invitation", given.code)
    state, nonce, verifier = (token_urlsafe(32) for _ in range(3))
    handshake = Handshake(state=state, nonce=nonce, verifier=verifier, invitation=given.code)
    url = await visitor.provider.address(handshake, visitor.callback)
    visitor.services.cookies.set_sealed(response, "oidc", handshake.model_dump_json())
    return LinkView(url=url)


def _signed_in(
    visitor: Visitor, response: Response, new: signin.NewCredential, name: str
) -> SignedIn:
    if new.token_name:
        return SignedIn(token=new.secret)
    visitor.welcome(response, new, name)
    return SignedIn(proof=new.proof)
