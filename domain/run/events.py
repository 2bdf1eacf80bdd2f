"""All that can happen to a Run."""

from datetime import datetime
from typing import Literal

from domain.budget import Budget, Spending, Usage
from domain.flow.graph import Demand, Export, Policy
from domain.flow.verdict import Verdict
from domain.project import Setup
from domain.request import Question
from domain.run.outcomes import Base, Outcome, Prepared, Snapshot
from domain.runner import RunnerConfig
from domain.task import Mode
from domain.values import Actor, Digest, Event, Problem, Value

Work = Literal["prepare", "restore", "agent", "command", "compare", "land"]
EndReason = Literal["stop", "park", "interrupt"]
Standing = Literal["open", "answered", "settled"]
Source = Literal["measured", "reported", "agent", "person"]
"""Signoff saw an exit code; an outside system said so; an agent said so; a person decided."""
Notice = Literal["host_pressure", "agent_silent", "agent_repeating"]
HaltReason = (
    Literal[
        "node", "gate", "final_review", "interrupted", "over_budget", "setup_changed", "crashed"
    ]
    | Literal["no_changes", "loop_spent", "blocked", "runner_paused"]
    | Notice
)


class Origin(Value):
    """The earlier Run whose tree this one starts from."""

    run: str
    base: Base
    snapshot: Snapshot


class RunLaunched(Event):
    """Pins all that the Run depends on. Later changes to the project never reach it."""

    kind = "run.launched"
    id: str
    project: str
    project_name: str
    repository: str
    task: str
    key: str
    number: int
    title: str
    prompt: Digest
    flow_name: str
    flow: Digest
    entry: str
    demands: tuple[Demand, ...] = ()
    export: Export | None = None
    runners: dict[str, RunnerConfig]
    """By slot. The task's own runner has the slot with no name."""
    mode: Mode
    setup: Setup
    detected: Setup = Setup()
    budgets: dict[str, Budget] = {}
    env: dict[str, str] = {}
    branch: str
    target_branch: str
    origin: Origin | None = None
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


class UsageReported(Event):
    """What the job has used so far."""

    kind = "run.usage_reported"
    usage: Usage


class BudgetWarned(Event):
    kind = "run.budget_warned"
    spending: Spending


class BudgetRaised(Event):
    kind = "run.budget_raised"
    spending: Spending


class JobEnded(Event):
    kind = "run.job_ended"
    number: int
    outcome: Outcome


class WorktreePrepared(Event):
    kind = "run.worktree_prepared"
    prepared: Prepared


class WorktreeRestored(Event):
    """What was discarded stays in the mirror, under the snapshot that held it."""

    kind = "run.worktree_restored"
    policy: Policy


class TreeRecorded(Event):
    kind = "run.tree_recorded"
    snapshot: Snapshot
    diff: Digest | None = None
    commits: Digest | None = None


class CheckpointTaken(Event):
    """The tree was found changed as the attempt began, so that is what it began from."""

    kind = "run.checkpoint_taken"


class BaseMoved(Event):
    kind = "run.base_moved"
    base: Base


class Use(Value):
    artifact: str
    node: str
    attempt: int


class AttemptStarted(Event):
    kind = "run.attempt_started"
    node: str
    number: int
    slot: str = ""
    uses: tuple[Use, ...] = ()
    recheck: int | None = None
    """The one step that runs again, because its evidence is stale. It routes nowhere."""


class ConversationOpened(Event):
    kind = "run.conversation_opened"
    name: str | None
    session: str


class NodeActed(Event):
    """The node's own action is over: its turn, its command, or a person's answer."""

    kind = "run.node_acted"
    node: str
    outcome: str
    output: Digest | None = None
    exit_code: int | None = None
    values: Digest | None = None
    verdict: Verdict | None = None


class GatePassed(Event):
    """The attempt goes on. An advisory gate lets it, whatever it found."""

    kind = "run.gate_passed"
    gate: str
    verdict: Verdict | None = None


class ReportAwaited(Event):
    kind = "run.report_awaited"
    gate: str


class AttemptFinished(Event):
    kind = "run.attempt_finished"
    node: str
    outcome: str


class Routed(Event):
    kind = "run.routed"
    source: str
    target: str
    why: Literal["onward", "rework", "retry", "restart", "reentry"] = "onward"
    policy: Policy = "keep"
    resets: tuple[str, ...] = ()
    """Nodes whose count of loops starts again."""
    afresh: tuple[str, ...] = ()
    """The nodes after the target, whose earlier work no longer counts."""
    acquitted: tuple[str, ...] = ()
    """Those of them whose earlier changes are no longer counted as theirs."""
    forgets: str | None = None
    """A conversation that starts anew."""
    variable: str | None = None
    feedback: Digest | None = None


class WorkInherited(Event):
    """What the Run takes over from its origin, besides the tree and the evidence."""

    kind = "run.work_inherited"
    steps: dict[str, NodeActed]
    variables: dict[str, Digest]
    feedback: tuple[Routed, ...]
    checkpoints: dict[str, Snapshot]
    origins: dict[str, str]
    left_behind: tuple[str, ...]


class VariableSet(Event):
    kind = "run.variable_set"
    name: str
    text: Digest | None


class EvidenceRecorded(Event):
    kind = "run.evidence_recorded"
    node: str
    attempt: int
    type: Literal["check", "approval", "judgment", "gate", "artifact"]
    name: str = ""
    """Of a gate or an artifact."""
    sort: str = ""
    """That gate's or artifact's kind."""
    tree: str
    source: Source
    by: Actor | None = None
    outcome: str
    passed: bool = True
    body: Digest | None = None
    binding: Literal["tree", "merge", "none"] = "tree"
    """Whether it holds for its tree alone, for a clean merge of that too, or whatever the code."""
    required: bool = False
    """Reviews and promotion need it, for as long as its node is on the path taken."""
    guards_review: bool = False
    """Promotion needs it if its review is the last that the Run came to."""
    step: int | None = None
    """The step that makes it again by itself, if one can."""
    inherited_from: str | None = None

    @property
    def key(self) -> str:
        """Later evidence with the same key supersedes it."""
        if self.type == "artifact":
            return artifact_key(self.name)
        return f"{self.node}/{self.name}" if self.name else self.node


class EvidenceStaled(Event):
    kind = "run.evidence_staled"
    keys: tuple[str, ...]
    cause: Literal["graph", "code"]
    reason: str


class EvidenceCarried(Event):
    """It also covers this conflict-free merge of its tree with the target."""

    kind = "run.evidence_carried"
    keys: tuple[str, ...]
    tree: str


class RunHalted(Event):
    """The Flow waits for a person."""

    kind = "run.halted"
    request: str
    reason: HaltReason
    question: Question
    routes: dict[str, Routed] = {}
    """Where some of the options lead."""
    spending: Spending | None = None


class NoticeWavedOn(Event):
    kind = "run.notice_waved_on"
    notice: HaltReason


class HaltLifted(Event):
    kind = "run.halt_lifted"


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


def artifact_key(artifact: str) -> str:
    return f"artifact:{artifact}"


RunEvent = (
    RunLaunched
    | RunQueued
    | JobOrdered
    | JobEndRequested
    | UsageReported
    | BudgetWarned
    | BudgetRaised
    | JobEnded
    | WorktreePrepared
    | WorktreeRestored
    | TreeRecorded
    | CheckpointTaken
    | BaseMoved
    | AttemptStarted
    | ConversationOpened
    | NodeActed
    | GatePassed
    | ReportAwaited
    | AttemptFinished
    | Routed
    | WorkInherited
    | VariableSet
    | EvidenceRecorded
    | EvidenceStaled
    | EvidenceCarried
    | RunHalted
    | NoticeWavedOn
    | HaltLifted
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
