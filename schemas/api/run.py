"""Runs, their timelines and their transcripts."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from domain.admission import CappedPool
from domain.budget import Budget, Spending, Usage
from domain.network import Traffic
from domain.policy.modes import Mode
from domain.project import Setup
from domain.promotion import Method
from domain.run.phase import Status
from domain.run.readiness import Blocker
from domain.runner import RunnerConfig
from domain.values import Problem
from schemas.api.base import Read, View
from schemas.api.evidence import EvidenceView
from schemas.api.policy import GrantView
from schemas.api.promotion import PublishedView, WaitView
from schemas.api.takeover import TakeoverView
from schemas.host.reports import EntryKind


class RunFilter(BaseModel):
    project: str = Field("", max_length=100, description="Its name or id")
    status: Status | Literal["live", ""] = ""
    by: str = Field("", max_length=100, description="Who launched it: a name, or `me`")
    q: str = Field("", max_length=200, description="Words of the key, title or prompt, in any case")
    cursor: int | None = Field(None, ge=0, lt=2**63, description="The last page's `next`")


class Awaited(View):
    gate: str
    commit: str


class PinnedView(Read):
    """What a Run took with it at its launch."""

    flow: str
    revision: str
    files: dict[str, str]
    source: str
    runners: dict[str, RunnerConfig]
    conversations: dict[str, str]
    """The ACP session of each."""
    setup: Setup
    budgets: dict[str, Budget]


class NodeView(View):
    id: str
    type: str
    visits: int
    state: Literal["ahead", "current", "passed", "failed", "stale", "sent_back", "skipped"]
    onward: list[str]
    back: list[str]


class NetworkView(View):
    is_open: bool
    """The Run has the machine's network, or some of its work was done with that."""
    traffic: list[Traffic]
    children_traffic: list[Traffic]
    """The sum for all Runs below it."""
    earlier_traffic: list[Traffic]
    """The sum for the Runs whose work a relaunched Run took on, and for the Runs below those."""


class RunSummary(Read):
    id: str
    task_id: str
    project_id: str
    key: str
    number: int
    title: str
    status: Status
    activity: str
    """What it is doing or waiting for, in a few words."""
    place_in_line: int | None
    """While it waits for a slot. The first is next."""
    pool: CappedPool
    awaits_message_from: str | None
    """Its dialog is idle. Any member may write; this is who did last."""
    launched_by: str
    parent: str | None
    """The Run that it serves. It is empty for one that serves something else."""
    node: str | None
    flow: str
    runner: str
    problem: Problem | None
    usage: Usage
    requests: list[str]
    """Its open requests, and then those of its descendants."""
    promotable: bool
    created_at: datetime


class RunView(RunSummary):
    flow_revision: str
    host: str
    """The machine that has its worktree. It is empty until the Run has been placed."""
    scripted: bool
    sandboxed: bool
    mode: Mode
    """As it holds for the node that the Run is at."""
    modes: list[Mode]
    """Those that it may be changed to."""
    boundary_gap: str | None
    """Why a Run in contained decides as run-it-yourself does."""
    autopilot_waits: str | None
    """Why a Run in autopilot would need a person all the same."""
    grants: list[GrantView]
    sockets: list[str]
    """Its checks may use these, and so reach outside the sandbox."""
    network: NetworkView
    branch: str
    base_branch: str | None
    target_branch: str
    worktree: str | None
    base: str | None
    tree: str | None
    left_out: list[str]
    nodes: list[NodeView]
    evidence: list[EvidenceView]
    blockers: list[Blocker]
    budgets: list[Spending]
    awaits: Awaited | None
    result: JsonValue
    """Its Flow's structured result, or else the reply of a Run that changed nothing."""
    has_dialog: bool
    takes_messages: bool
    origin: str | None
    children: list[RunSummary]
    interruptible: bool
    relaunchable: bool
    ended_at: datetime | None
    promoting: bool
    promotion: Method
    published: PublishedView | None
    promoted_commit: str | None
    landed_as_approved: bool | None
    """Somebody who merges on the remote can land another tree."""
    wait: WaitView | None
    takeover: TakeoverView | None
    can_take_over: bool
    worktree_removed: bool


class Moment(View):
    """One event, in words."""

    position: int
    kind: str
    at: datetime
    actor: str
    text: str
    tone: str


class EntryView(View):
    id: str
    revision: int
    kind: EntryKind
    at: datetime
    title: str
    text: str
    status: str
