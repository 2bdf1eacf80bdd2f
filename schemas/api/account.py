"""Signing in, passwords, tokens and health."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from domain.access import DEFAULT_SCOPES, SCOPES, Scope
from domain.account import TOKEN_DAYS
from schemas.api.base import Body, Created, Name, View

Secret = Annotated[str, Field(max_length=256)]
Password = Annotated[str, Field(min_length=12, max_length=256)]


class SignIn(Body):
    name: Name
    password: Secret
    token_name: Name | None = None
    """Asks for a token of this name, in place of a browser's session."""


class Acceptance(Body):
    code: Secret
    """The code from the invitation's link."""
    password: Password
    token_name: Name | None = None


class OidcStart(Body):
    code: Secret | None = None
    """The code from an invitation's link, to accept it with the provider's identity."""


class SignedIn(View):
    proof: str | None = None
    """The value for the `Signoff-Proof` header, which is sent beside the session's cookie."""
    token: str | None = None


class NewPassword(Body):
    old: Secret = ""
    """The current password, which is needed if the account has one."""
    new: Password


class NewToken(Body):
    name: Name
    """The token's name. The record shows it beside yours."""
    scopes: tuple[Scope, ...] = Field(DEFAULT_SCOPES, min_length=1, max_length=len(SCOPES))
    projects: tuple[Name, ...] | None = Field(None, min_length=1, max_length=100)
    """The projects that the token may use. By default, all of yours, including later ones."""
    days: float = Field(TOKEN_DAYS, ge=0.00001, le=3660)
    """A token that is made with another ends no later than that one."""


class TokenView(Created):
    token: str
    expires: datetime | None


class TokenSummary(Created):
    name: str
    scopes: list[Scope]
    projects: list[str] | None
    expires: datetime | None


class LinkView(View):
    url: str


class Health(View):
    installation: str
    url: str
    """Where people reach the pages."""
    host: str | None
    """A random id of the host process, if one is reporting."""
    caught_up: bool
