"""Tokens, sign-in links and health."""

from schemas.api.base import Body, Created, Name, View


class NewToken(Body):
    name: Name


class TokenView(Created):
    token: str


class TokenSummary(Created):
    name: str


class LinkView(View):
    url: str


class Health(View):
    installation: str
    host: str | None
    """A random id of the host process, if one is reporting."""
    caught_up: bool
