"""Requests and their answers."""

import json
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from domain.action import Action
from domain.debate import Debate
from domain.form import Field as FormField
from domain.request import Asker, Criticality, Option, Remember, RequestKind, RequestState
from domain.values import Problem
from schemas.api.base import Body, Created, Name, Read, Text, View
from schemas.api.policy import Why
from schemas.api.run import Moment


def _plain_json(values: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(values, allow_nan=False, ensure_ascii=False).encode()) > 1_000_000:
        raise ValueError("must be at most 1 MB")
    return values


class NewAnswer(Body):
    option: Annotated[str, Field(max_length=1000)]
    text: Text | None = None
    values: Annotated[dict[str, JsonValue], AfterValidator(_plain_json)] | None = None
    confirm: bool = False
    """Agrees that work may be discarded."""
    remember: Remember | None = None
    """Also grants it for the Run's conversation, or makes it the project's rule."""


class NewAssignee(Body):
    assignee: Name | None = None
    """With nobody, it goes back to whoever launched the Run."""


class Saved(Created):
    state: RequestState
    warning: str | None = None


class AnswerView(View):
    option: str
    label: str
    text: str
    values: JsonValue = None
    by: str
    via: str | None
    """The name of the token that relayed it."""
    at: datetime
    reused_from: str | None
    rule: str | None
    """What decided it, where no person did."""


class RequestView(Read):
    id: str
    run_id: str | None
    run_number: int | None = None
    """If its task has several Runs."""
    task_id: str
    project_id: str
    kind: RequestKind
    state: RequestState
    title: str
    options: list[Option]
    answer: AnswerView | None
    criticality: Criticality
    assignee: str | None
    origin: str | None
    """Who asked, or launched the Run."""
    barred: list[str]
    """The accounts that may not approve it."""
    due_at: datetime
    overdue: bool
    node: str | None
    tree: str | None
    reason: Problem | None
    """Why Signoff is asking."""
    delivery: Problem | None
    """Why the answer has not arrived, or cannot."""
    diagnostic: str
    attempts: int
    parked: bool
    may_have_run: bool
    created_at: datetime
    key: str
    project: str
    asker: Asker
    """For a `network` request, what wants the host."""
    why: Why | None
    caution: str | None
    """What a person must know before they allow it."""
    open_threads: int = 0
    """Of a review that is open. Rework sends them to the agent; approving leaves them open."""
    fields: list[FormField]
    document: str | None = None
    log: str | None = None
    """The end of what sent the work back, when a loop is spent."""
    debate: Debate | None = None
    latest_call: str | None = None
    """For a `network` request, the tool call or command that began last before it was asked."""
    action: Action | None = None
    """Only when one request is read, as is `trail`."""
    trail: list[Moment] = []
