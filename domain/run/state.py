"""Where a Run stands. It keeps the latest of each thing, so it does not grow with its history."""

from datetime import datetime
from typing import Literal

from domain.budget import Budget, Usage
from domain.fleet import lost
from domain.flow.graph import Policy
from domain.flow.verdict import Verdict
from domain.limits import Resource
from domain.network import Traffic
from domain.policy.modes import Mode
from domain.project import Setup
from domain.promotion import Method
from domain.run import events as e
from domain.run.outcomes import Base, Outcome, Prepared, Snapshot
from domain.runner import RunnerConfig
from domain.values import Digest, Problem, Value

Status = Literal[
    "pending", "running", "needs_input", "waiting", "human_working",
    "review", "done", "stopped", "failed", "crashed", "abandoned"
]  # fmt: skip


class Job(Value):
    number: int
    work: e.Work
    ending: e.EndReason | None = None
    usage: Usage = Usage()
    last_call: int = -1
    notices: tuple[e.HaltReason, ...] = ()
    """Those that a person has seen and waved on. None of them is raised again."""
    has_news: bool = False
    """A request of an earlier job was answered after this one was ordered."""


class Child(Value):
    order: e.Order
    run: str | None = None
    budget: Budget = Budget()
    """Its present share, for which the parent has not been charged yet."""
    starved: bool = False
    cancelled: bool = False
    end: e.ChildEnded | None = None
    told: bool = False
    """Its end was in a prompt of its parent's agent."""

    @property
    def has_failed(self) -> bool:
        return bool(self.end and self.end.status != "done")


class Attempt(Value):
    started: e.AttemptStarted
    step: int = 0
    jobs: int = 0
    session: str | None = None
    """Set once an agent has begun on this step. A further job then continues that conversation."""
    verdict: Verdict | None = None
    awaits: str | None = None
    wait: e.WaitBegan | None = None
    usage: Usage = Usage()
    children: dict[str, Child] = {}
    descendants: int = 0
    failures: int = 0
    """Of children, in a row."""
    deadline: datetime | None = None
    cut_off: Problem | None = None

    @property
    def node(self) -> str:
        return self.started.node

    @property
    def number(self) -> int:
        return self.started.number

    @property
    def is_recheck(self) -> bool:
        return self.started.recheck is not None


class Evidence(Value):
    made: e.EvidenceRecorded
    stale: e.EvidenceStaled | None = None
    carried_to: str | None = None

    @property
    def covers(self) -> str:
        return self.carried_to or self.made.tree

    @property
    def left_behind(self) -> bool:
        """The Run went back to before it, and has not come this way again."""
        return bool(self.stale and self.stale.cause == "graph")


class Restore(Value):
    policy: Policy
    checkpoint: Snapshot


class Exchange(Value):
    asked: e.QuestionAsked
    reply: e.QuestionAnswered


class Dialog(Value):
    messages: int = 0
    delivered: int = 0
    """Messages are delivered in order, so it is those up to this number."""
    waiting: tuple[e.MessageSaved, ...] = ()
    """Those whose turn has not ended."""
    turn: e.TurnBegan | None = None
    idle: bool = False
    closed: bool = False
    partner: str | None = None
    """Who wrote last."""

    node: str | None = None
    session: str | None = None
    """The conversation that knows all that was said, up to the end of the last turn."""
    reply: Digest | None = None
    lines: tuple[e.Line, ...] = ()
    """The latest, for an agent that cannot restore that conversation."""

    @property
    def current(self) -> e.MessageSaved | None:
        return self.waiting[0] if self.turn and self.turn.message else None


class Takeover(Value):
    claim: e.TakenOver
    tree: str
    """The Run's at the claim."""
    commit: str | None = None
    ending: e.ReturnRequested | None = None


class Run(Value):
    launch: e.RunLaunched
    runners: dict[str, RunnerConfig]
    cursor: str
    authors: tuple[str, ...] = ()
    """The accounts that launched it, sent it a message or took it over."""

    prepared: Prepared | None = None
    base: Base | None = None
    seen: e.TreeRecorded | None = None
    checkpoints: dict[str, Snapshot] = {}
    """The worktree before each node's latest attempt."""
    origins: dict[str, str] = {}
    """The tree from which each node's own changes are counted."""
    restore: Restore | None = None
    merge_due: e.MergeOrdered | None = None
    setup_unread: bool = False
    """The base has moved, and its set-up file has not been read yet."""
    setup_due: bool = False
    setup_secrets: e.SetupSecretsDecided | None = None
    cut_short: Snapshot | None = None
    """The worktree in the middle of a git operation, which a takeover or a relaunch then ended."""
    confirmed_markers: str | None = None
    """The version of the conflict markers that a person said are meant."""
    conflicted_tree: str | None = None
    has_handwork: bool = False
    """The worktree may hold a person's uncommitted edits."""
    lost: Snapshot | None = None
    """What its worktree held, until that has been made again."""
    cleared: e.WorktreeRemoved | e.WorktreeKept | None = None

    host: str = ""
    """That of its latest job. Once it has a worktree, it stays there."""
    job: Job | None = None
    jobs: int = 0
    last_outcome: Outcome | None = None
    said: Digest | None = None
    children: tuple[str, ...] = ()
    """The live ones."""
    asked_below: dict[str, tuple[str, ...]] = {}
    """By child: the requests that are open in it, and below it."""
    ceiling: Mode = "autopilot"
    attempt: Attempt | None = None
    visits: dict[str, int] = {}
    loops: dict[str, int] = {}
    left_behind: tuple[str, ...] = ()
    """Nodes that the Run went back past, and has not reached again."""
    past_action: bool = False
    retries: int = 0
    restarts: int = 0
    steps: dict[str, e.NodeActed] = {}
    """The latest of each node, in the order in which the Flow came to them."""
    variables: dict[str, Digest] = {}
    feedback: tuple[e.Routed, ...] = ()
    """What the node at the cursor has yet to act on."""
    conversations: dict[str, str] = {}
    dialog: Dialog = Dialog()
    evidence: dict[str, Evidence] = {}
    """The latest for each key, oldest first."""

    usage: Usage = Usage()
    unpriced: bool = False
    """Some agent's work came with no cost, so the sum is a lower bound."""
    billed: Usage = Usage()
    """What its parent has been charged for it so far."""
    starved: bool = False
    """It has spent its share of its parent's budget."""
    costs: dict[str, float] = {}
    """By session. An agent reports its conversation's total, of which this much is counted."""
    contexts: dict[str, int] = {}
    """By session: how many tokens its conversation holds."""
    raised: dict[str, Budget] = {}
    warnings: dict[str, e.BudgetWarned] = {}
    raised_limits: dict[Resource, int] = {}

    halt: e.RunHalted | None = None
    halts: int = 0
    permissions: dict[str, e.PermissionTracked] = {}
    mode: Mode | None = None
    """The one that a person changed it to."""
    grants: dict[str, e.GrantGiven] = {}
    secrets: tuple[str, ...] = ()
    hosts_decided: dict[str, e.HostDecided] = {}
    traffic: tuple[Traffic, ...] = ()
    queued: e.RunQueued | None = None
    abandoned: bool = False
    parked: bool = False
    paused: Problem | None = None
    host_lost: bool = False

    asking: e.QuestionAsked | None = None
    exchanges: tuple[Exchange, ...] = ()
    takeover: Takeover | None = None
    takeovers: int = 0
    guarded: bool = False
    """A person's commits came last, so only a person may send the work back to an agent."""

    finished: bool = False
    promotion: e.PromotionRequested | None = None
    """The one that is under way."""
    awaits_turn: bool = False
    published: e.BranchPublished | None = None
    pulls_merged: int = 0
    chosen_method: Method | None = None
    """That of a promotion which got as far as the Run's base or branch."""
    proposed: bool = False
    """It was promoted by publishing its branch, and waits for somebody to merge that."""
    remote: e.RemoteSeen = e.RemoteSeen()
    heard: tuple[str, ...] = ()
    promoted: e.RunPromoted | None = None
    reply: Digest | None = None
    """The result of a Run that changed nothing."""
    ended: Literal["done", "stopped", "failed"] | None = None
    last_problem: Problem | None = None

    @property
    def id(self) -> str:
        return self.launch.id

    @property
    def parent(self) -> str:
        """Empty unless it serves another Run."""
        return self.launch.parent.run if self.launch.parent else ""

    @property
    def runner(self) -> RunnerConfig:
        """The one that is being asked, or else the one for the node that it is at."""
        work = self.asking or (self.attempt and self.attempt.started)
        return self.runners.get(work.slot if work else "", self.runners[""])

    @property
    def session(self) -> str | None:
        work = self.asking or self.attempt
        return work.session if work else None

    @property
    def path(self) -> list[str]:
        """The nodes on the way last taken, in order."""
        return [id for id in self.steps if id not in self.left_behind]

    @property
    def wait(self) -> e.WaitBegan | None:
        return self.attempt.wait if self.attempt else None

    @property
    def method(self) -> Method:
        return self.chosen_method or self.launch.promotion

    @property
    def setup(self) -> Setup:
        return self.prepared.setup if self.prepared else self.launch.setup

    @property
    def snapshot(self) -> Snapshot | None:
        return self.seen.snapshot if self.seen else None

    @property
    def tree(self) -> str:
        assert self.snapshot, "a Run has a tree from the moment that its worktree is prepared"
        return self.snapshot.tree

    @property
    def operation_cut_short(self) -> str:
        """The git operation that a takeover or relaunch ended, until the code changes."""
        return (
            self.cut_short.unfinished if self.cut_short and self.cut_short.tree == self.tree else ""
        )

    @property
    def unchanged(self) -> bool:
        if not (self.base and self.snapshot and self.prepared):
            return True
        return self.snapshot.tree in (self.base.tree, self.prepared.set_up_tree)

    @property
    def spent(self) -> Usage:
        return self.usage + self.job.usage if self.job else self.usage

    @property
    def has_task_budget(self) -> bool:
        return self.launch.budgets.get("task", Budget()) != Budget()

    @property
    def result(self) -> Digest | None:
        nodes = self.launch.export.nodes if self.launch.export else ()
        results = [step.values for node, step in self.steps.items() if node in nodes]
        return next(filter(None, reversed(results)), None)

    @property
    def can_be_relaunched(self) -> bool:
        return self.ended in ("failed", "stopped") and bool(
            self.prepared and not self.launch.parent
        )

    @property
    def awaits_children(self) -> bool:
        return bool(self.children and self.attempt and not (self.job or self.halt or self.queued))

    @property
    def awaits_message_from(self) -> str | None:
        is_idle = self.dialog.idle and not self.ended
        return (self.dialog.partner or self.launch.by.name) if is_idle else None

    def wants(self, child: str) -> bool:
        """Only the attempt that planned a child does, and not once the Run is stopping."""
        if not self.attempt or self.attempt.cut_off or (self.job and self.job.ending == "stop"):
            return False
        return any(
            each.run == child and not each.cancelled for each in self.attempt.children.values()
        )

    @property
    def has_begun(self) -> bool:
        """A child is part of work that has."""
        return bool(self.jobs or self.launch.parent)

    @property
    def is_amendable(self) -> bool:
        """A study's candidate, whose mode is capped, keeps what the study chose for it."""
        has_begun = self.jobs or self.launch.origin or self.dialog.messages or self.dialog.closed
        return not has_begun and self.ceiling == "autopilot"

    @property
    def open_permissions(self) -> list[str]:
        return [id for id, each in self.permissions.items() if each.standing == "open"]

    @property
    def open_requests(self) -> list[str]:
        below = [id for ids in self.asked_below.values() for id in ids]
        return ([self.halt.request] if self.halt else []) + self.open_permissions + below

    @property
    def status(self) -> Status:
        if self.ended:
            return "abandoned" if self.abandoned and self.ended == "stopped" else self.ended
        if self.host_lost or (self.halt and self.halt.reason == "crashed"):
            return "crashed"
        if self.takeover:
            return "human_working"
        if self.queued and not self.halt:
            return "pending"
        if self.finished and not (self.attempt or self.proposed):
            return "review"
        if self.open_requests:
            return "needs_input"
        awaits = self.awaits_children or self.dialog.idle or (self.attempt and self.attempt.awaits)
        is_held = self.paused or self.starved or self.proposed or self.wait
        return "waiting" if is_held or awaits else "running"

    @property
    def problem(self) -> Problem | None:
        asked = self.halt.question.problem if self.halt else None
        unseen = self.remote.problem if self.status == "waiting" else None
        absent = lost(self.host) if self.host_lost else None
        return absent or asked or self.paused or self.last_problem or unseen

    def artifact(self, id: str) -> Evidence | None:
        return self.evidence.get(e.artifact_key(id))
