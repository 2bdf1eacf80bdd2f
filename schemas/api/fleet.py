"""The hosts of an installation, and how one joins it."""

from typing import Literal

from pydantic import Field

from domain.fleet import HostName, Words
from schemas.api.base import Body, View


class HostChanges(Body):
    """Changes to a host. A field that is left out stays as it is."""

    labels: Words | None = None
    runners: Words | None = None
    """The runners that the host serves. An empty list means all of them."""
    slots: int | None = Field(None, ge=0, le=10_000)
    """The host's own cap on Runs. With 0, only the installation's caps apply."""
    draining: bool | None = None


class NewHost(HostChanges):
    name: HostName


class HostToken(View):
    name: str
    token: str


class Joining(Body):
    token: str = Field(max_length=200, repr=False)
    key: str = Field(pattern=r"^U[A-Z2-7]{55}$")
    """The public half of the host's own NATS key."""


class Membership(View):
    name: str
    ledger: str
    nats: list[str]
    jwt: str


class HostView(View):
    name: str
    state: Literal["invited", "up", "lost", "draining", "drained"]
    labels: list[str]
    runners: list[str]
    slots: int | None
    draining: bool
    jobs: int
    runs: int
    """The number of Runs that have not ended and have their worktree on this host."""
    journal_bytes: int | None
