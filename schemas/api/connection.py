"""A project's secrets. No route ever gives a value."""

from pydantic import Field

from domain.connection import SecretName
from schemas.api.base import Body, Text, View


class NewSecret(Body):
    name: SecretName
    value: Text | None = Field(None, repr=False)
    """With none, the stored one stays."""
    purpose: str = Field("", max_length=1000)
    for_agents: bool = False
    for_setup: bool = False
    for_checks: bool = False


class SecretView(View):
    name: str
    purpose: str
    by: str
    for_agents: bool
    for_setup: bool
    for_checks: bool
