"""Promotion, published branches and the signals that a Run waits for."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from domain.forge import Ci, Pull
from domain.promotion import Method
from schemas.api.base import Body, Name, Text, View

TreeId = Annotated[str, Field(pattern=r"^[0-9a-f]{7,40}$")]


class NewPromotion(Body):
    method: Method | None = None
    """By default, the task's method, or else the project's."""
    message: Text = ""
    """The commit message. By default, the task's title."""
    tree: TreeId | None = None
    """The tree that you looked at. If the Run has another, nothing is promoted."""


class NewSignal(Body):
    name: Name
    outcome: Literal["success", "failure", "cancelled"] = "success"
    text: Text = ""


class PublishedView(View):
    commit: str
    tree: str
    pull: Pull | None
    ci: Ci
    awaits_merge: bool


class WaitView(View):
    on: str
    name: str
    until: datetime | None
