"""All that can happen to a Run."""

from datetime import datetime
from typing import Literal

from domain.project import Setup
from domain.request import Question
from domain.run.outcomes import Base, Outcome, Prepared, Snapshot, Usage
from domain.runner import RunnerConfig
from domain.task import Mode
from domain.values import Actor, Digest, Event, Problem

Work = Literal["prepare", "agent", "command", "land"]
EndReason = Literal["stop", "park"]
Standing = Literal["open", "answered", "settled"]
GateReason = Literal[
    "review",
    "setup_changed",
    "crashed",
    "no_changes",
    "loop_spent",
    "check_failed",
    "runner_paused",
    "host_pressure",
]


class RunLaunched(Event):
    """Pins all that the Run depends on. Later changes to the project never reach it."""

    kind = "run.launched"
    id: str
    project: str
    repository: str
    task: str
    key: str
    number: int
    title: str
    prompt: Digest
    flow_name: str
    flow: Digest
    entry: str
    runner: RunnerConfig
    mode: Mode
    setup: Setup
    branch: str
    target_branch: str
    at: datetime


class RunQueued(Event):
    kind = "run.queued"


class JobOrdered(Event):
    """The intent. The host performs each number at most once."""

    kind = "run.job_ordered"
    number: int
    work: Work


class JobEndRequested(Event):
    kind = "run.job_end_requested"
    reason: EndReason


class JobEnded(Event):
    kind = "run.job_ended"
    number: int
    outcome: Outcome
    usage: Usage = Usage()


class WorktreePrepared(Event):
    kind = "run.worktree_prepared"
    prepared: Prepared


class TreeRecorded(Event):
    kind = "run.tree_recorded"
    snapshot: Snapshot


class BaseMoved(Event):
    kind = "run.base_moved"
    base: Base


class AttemptStarted(Event):
    kind = "run.attempt_started"
    node: str
    number: int
    recheck: bool = False
    """A stale check runs again where the Run stands, and routes nowhere."""


class ConversationOpened(Event):
    kind = "run.conversation_opened"
    name: str | None
    session: str


class AttemptFinished(Event):
    kind = "run.attempt_finished"
    node: str
    outcome: str
    output: Digest | None = None
    exit_code: int | None = None


class Routed(Event):
    kind = "run.routed"
    source: str
    target: str
    rework: bool = False
    resets: tuple[str, ...] = ()
    forgets: str | None = None
    """A conversation that starts anew."""
    variable: str | None = None
    feedback: Digest | None = None


class EvidenceRecorded(Event):
    kind = "run.evidence_recorded"
    node: str
    attempt: int
    type: Literal["check", "approval"]
    tree: str
    outcome: str
    passed: bool
    by: Actor | None = None
    """Who decided. With nobody, Signoff measured it."""


class EvidenceStaled(Event):
    kind = "run.evidence_staled"
    nodes: tuple[str, ...]
    cause: Literal["graph", "code"]
    reason: str


class ApprovalCarried(Event):
    """The approval also covers this conflict-free merge of its tree with the target."""

    kind = "run.approval_carried"
    node: str
    tree: str


class GateOpened(Event):
    """The Flow waits for a person."""

    kind = "run.gate_opened"
    request: str
    reason: GateReason
    question: Question
    routes: dict[str, Routed] = {}
    """Where some of the options lead."""


class GateClosed(Event):
    kind = "run.gate_closed"


class PermissionTracked(Event):
    kind = "run.permission_tracked"
    request: str
    action: Digest
    standing: Standing


class AgentParked(Event):
    kind = "run.agent_parked"


class AgentWoken(Event):
    kind = "run.agent_woken"


class RunPaused(Event):
    kind = "run.paused"
    problem: Problem


class RunResumed(Event):
    kind = "run.resumed"
    runner: RunnerConfig


class HostLost(Event):
    kind = "run.host_lost"


class HostReturned(Event):
    kind = "run.host_returned"


class FlowFinished(Event):
    kind = "run.flow_finished"


class PromotionRequested(Event):
    kind = "run.promotion_requested"
    by: Actor


class PromotionRefused(Event):
    kind = "run.promotion_refused"
    problem: Problem


class RunPromoted(Event):
    kind = "run.promoted"
    commit: str
    tree: str


class RunStopped(Event):
    kind = "run.stopped"


class RunFailed(Event):
    kind = "run.failed"
    problem: Problem


RunEvent = (
    RunLaunched
    | RunQueued
    | JobOrdered
    | JobEndRequested
    | JobEnded
    | WorktreePrepared
    | TreeRecorded
    | BaseMoved
    | AttemptStarted
    | ConversationOpened
    | AttemptFinished
    | Routed
    | EvidenceRecorded
    | EvidenceStaled
    | ApprovalCarried
    | GateOpened
    | GateClosed
    | PermissionTracked
    | AgentParked
    | AgentWoken
    | RunPaused
    | RunResumed
    | HostLost
    | HostReturned
    | FlowFinished
    | PromotionRequested
    | PromotionRefused
    | RunPromoted
    | RunStopped
    | RunFailed
)
