"""A project's secrets. No route ever gives a value."""

from pydantic import Field

from domain.connection import SecretName
from schemas.api.base import Body, Text, View


class NewSecret(Body):
    name: SecretName
    value: Text | None = Field(None, repr=False)
    """With none, the stored one stays."""
    purpose: str | None = Field(None, max_length=1000)
    """With none, the stored one stays."""
    for_agents: bool | None = None
    for_setup: bool | None = None
    for_checks: bool | None = None
    """If any of these three is given, exactly those that are true get the secret. If none is,
    it goes to whoever got a secret of that name before, even one that was revoked since."""
    agents_if_new: bool = False
    """If none of the three is given and the name is new, agents get it. Otherwise nobody would."""


class Warned(View):
    warning: str


class SecretView(View):
    name: str
    purpose: str
    by: str
    for_agents: bool
    for_setup: bool
    for_checks: bool
