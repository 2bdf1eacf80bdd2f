"""A connection is a secret that a project keeps. Its value is encrypted outside the ledger."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from domain.refusals import Invalid
from domain.values import Actor, Value

Use = Literal["for_agents", "for_setup", "for_checks"]
CONNECTIONS_MAX = 100
SECRET_LENGTH_MIN, SECRET_LENGTH_MAX = 6, 10_000
"""The bounds of a secret's length. Masking a shorter value would blank out ordinary words."""
PLAIN_WORD = re.compile("[A-Za-z][a-z]{0,14}")
"""Matches a word such as `postgres`. Masking it would garble ordinary text and ACP messages."""


def _not_reserved(name: str) -> str:
    if name in ("PATH", "HOME", "TMPDIR", "BASH_ENV") or name.startswith(("LD_", "SIGNOFF_")):
        raise ValueError(f"{name} is a variable that steers programs. Pick another name")
    return name


SecretName = Annotated[
    str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,63}$"), AfterValidator(_not_reserved)
]


class Connection(Value):
    name: str
    purpose: str = ""
    by: Actor
    for_agents: bool = True
    """Whether an agent that asks for the secret by name gets it without a person's approval."""
    for_setup: bool = False
    for_checks: bool = False


def require_maskable(name: str, value: str) -> None:
    """Refuses a secret whose value could not be hidden wherever it appears."""
    if not SECRET_LENGTH_MIN <= len(value) <= SECRET_LENGTH_MAX:
        advice = "A secret has 6 to 10,000 characters. A shorter one could not be masked."
        raise Invalid("invalid_secret", advice)
    if PLAIN_WORD.fullmatch(value):
        advice = "A plain word cannot be masked without garbling code. Pick a stronger value."
        raise Invalid("invalid_secret", f"{advice} If it is no secret, put it in the command.")
    if value in name:
        raise Invalid("invalid_secret", "A secret's name is shown, so it cannot hold its value.")
