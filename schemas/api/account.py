"""Tokens, sign-in links and health."""

from datetime import datetime

from pydantic import Field

from domain.access import SCOPES, Scope
from schemas.api.base import Body, Created, Name, View


class NewToken(Body):
    name: Name
    """The record shows it beside yours."""
    scopes: tuple[Scope, ...] = Field(SCOPES, min_length=1, max_length=len(SCOPES))
    projects: tuple[Name, ...] | None = Field(None, min_length=1, max_length=100)
    """By default all of yours, later ones too."""
    days: float = Field(90, gt=0, le=3660)


class TokenView(Created):
    token: str


class TokenSummary(Created):
    name: str
    scopes: list[Scope]
    projects: list[str] | None
    expires: datetime | None


class LinkView(View):
    url: str


class Health(View):
    installation: str
    host: str | None
    """A random id of the host process, if one is reporting."""
    caught_up: bool
