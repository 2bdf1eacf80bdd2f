"""Notification channels. No route ever returns a channel's address."""

from datetime import datetime

from pydantic import Field

from domain.notification import ChannelType
from domain.values import Problem
from schemas.api.base import Body, Name, Read, Text, View


class NewChannel(Body):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,39}$")
    type: ChannelType = "apprise"
    url: Text = Field(repr=False)
    people: list[Name] = Field([], max_length=100)
    """The people who may pick the channel. If the list is empty, everybody may."""
    window_seconds: int = Field(10, ge=0, le=3600)
    """What happens within this time of a first notice goes into the same message."""


class AddedChannel(View):
    name: str
    signing_key: str | None
    """A webhook's signing key. It is never shown again."""


class ChannelView(Read):
    name: str
    type: ChannelType
    service: str
    window_seconds: int
    people: list[str]
    offered: bool
    """Whether the caller may pick the channel. If not, only an admin sees it."""
    picked: bool
    picked_by: list[str]
    waiting: int
    testing: bool
    sent_at: datetime | None
    failing: bool
    """True if nothing has been sent successfully since the last failure."""
    failed_at: datetime | None
    problem: Problem | None
    retry_at: datetime | None
