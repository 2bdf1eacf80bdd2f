"""Modes, grants, rules, and the record of an agent's calls."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from domain.assessment import Concern, Kind
from domain.policy.modes import Mode
from domain.policy.rules import Effect, Match
from domain.policy.verdict import Verdict
from schemas.api.base import Body, View, not_blank

Words = Annotated[str, Field(max_length=1000), AfterValidator(not_blank)]
COMMAND_MAX = 4000


class NewMode(Body):
    mode: Mode


class GrantToRevoke(Body):
    scope: Words


class RuleFromRequest(Body):
    effect: Effect


class NewRule(RuleFromRequest):
    command: Words
    """A program with its first arguments, such as `git push *`, or a tool, such as `edit`."""


class RuleView(View):
    id: str
    effect: Effect
    command: str
    words: list[str]
    match: Match
    """How a rule that allows reads its words. Only with `wildcards` is its `*` a wildcard."""
    despite: list[Kind]
    """The destructive actions that the rule allows: with these words, in `folder`, on `targets`."""
    folder: str
    targets: list[str]
    note: str
    """How far a rule that allows reaches, where its `command` does not say so."""


class TriedCommand(View):
    """What a sandboxed Run with no grants would do. Every file that is named is taken to exist."""

    command: str
    concerns: list[Concern]
    verdicts: dict[Mode, Verdict]


class GrantView(View):
    scope: str
    by: str


class CallView(View):
    position: int
    at: datetime
    title: str
    decision: Literal["allowed", "denied", "unasked"]
    by: str | None
    rule: str | None
    request_id: str | None
    status: str | None
    """The call's status, as the agent reported it."""
