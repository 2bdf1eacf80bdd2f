"""Modes, grants, rules, and the record of an agent's calls."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from domain.assessment import Kind
from domain.policy.modes import Mode
from domain.policy.rules import Effect
from schemas.api.base import Body, View, not_blank

Words = Annotated[str, Field(max_length=1000), AfterValidator(not_blank)]


class NewMode(Body):
    mode: Mode


class GrantToRevoke(Body):
    scope: Words


class RuleFromRequest(Body):
    effect: Effect


class NewRule(RuleFromRequest):
    command: Words
    """A program with its first arguments, such as `git push`, or a type of tool, such as `edit`."""


class RuleView(View):
    id: str
    effect: Effect
    command: str
    words: list[str]
    despite: list[Kind]
    """With any, it allows only these very words, in `folder` and on `targets`."""
    folder: str
    targets: list[str]


class GrantView(View):
    scope: str
    by: str


class Why(View):
    """Why a person is asked, and what their answer can be made to cover."""

    reasons: list[str]
    destructive: bool
    paths: list[str]
    hosts: list[str]
    grant: list[str]
    allow_rules: list[str]
    deny_rules: list[str]


class CallView(View):
    position: int
    at: datetime
    title: str
    decision: Literal["allowed", "denied", "unasked"]
    by: str | None
    rule: str | None
    request_id: str | None
    status: str | None
    """What the agent reported of it."""
