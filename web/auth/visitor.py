"""A caller who is not signed in. Only the routes that sign people in accept one."""

from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Annotated

from fastapi import Depends, Request, Response

from commands.signin import NewCredential
from domain.account import CredentialKind, link_used
from domain.refusals import NotFound
from domain.values import Actor
from queries.account import credential
from schemas.oidc import Provider
from web.auth import throttle
from web.call import Services, new_secret, services_of

CALLBACK = "/signin/oidc"


@dataclass(frozen=True)
class Visitor:
    request: Request

    @property
    def services(self) -> Services:
        return services_of(self.request)

    @property
    def provider(self) -> Provider:
        if not self.services.provider:
            advice = "No provider is set up. Use a password, or set SIGNOFF_OIDC_ISSUER."
            raise NotFound("oidc_off", advice)
        return self.services.provider

    @property
    def callback(self) -> str:
        return self.services.url + CALLBACK

    async def holder_of(self, type: CredentialKind, code: str) -> Actor:
        if not (found := await credential(self.services.reader, type, code)):
            raise link_used()
        return found.actor

    def limits(self, name: str) -> throttle.Limits:
        """Returns the limits on wrong passwords, which depend on whether this browser is known."""
        if self.services.cookies.get_sealed(self.request, "known") == name:
            return throttle.for_known(name, "browser")
        return throttle.for_stranger(name, self.request.client.host if self.request.client else "")

    def welcome(self, response: Response, new: NewCredential, name: str) -> None:
        """Sets the session cookie, and remembers that this browser has signed in as `name`."""
        self.services.cookies.set(response, "session", new.secret)
        self.services.cookies.set_sealed(response, "known", name.casefold())


def new_credential(token_name: str | None = None) -> NewCredential:
    return NewCredential(new_secret(), token_urlsafe(32), token_name)


Stranger = Annotated[Visitor, Depends(Visitor)]
