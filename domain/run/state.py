"""Where a Run stands. It keeps the latest of each thing, so it does not grow with its history."""

from collections.abc import Iterable
from functools import reduce
from typing import Literal, assert_never

from domain.project import Setup
from domain.run import events as e
from domain.run.outcomes import Base, Outcome, Prepared, Snapshot, Usage
from domain.runner import RunnerConfig
from domain.values import Actor, Digest, Problem, Stream, Value

Status = Literal[
    "pending", "running", "needs_input", "waiting", "review", "done", "stopped", "failed", "crashed"
]
HOST_LOST = Problem(code="host_lost", message="The host is not running. Run `signoff up`.")


class Job(Value):
    number: int
    work: e.Work
    ending: e.EndReason | None = None
    warned: bool = False
    """A notice about it has been raised, so none is raised again."""


class Attempt(Value):
    node: str
    number: int
    recheck: bool
    session: str | None = None
    """Set once an agent has begun on it. A further job then continues that conversation."""


class Evidence(Value):
    made: e.EvidenceRecorded
    stale: e.EvidenceStaled | None = None
    carried_to: str | None = None

    @property
    def covers(self) -> str:
        return self.carried_to or self.made.tree


class Run(Value):
    launch: e.RunLaunched
    runner: RunnerConfig
    cursor: str
    prepared: Prepared | None = None
    base: Base | None = None
    snapshot: Snapshot | None = None
    job: Job | None = None
    jobs: int = 0
    last_outcome: Outcome | None = None
    attempt: Attempt | None = None
    visits: dict[str, int] = {}
    loops: dict[str, int] = {}
    steps: dict[str, e.AttemptFinished] = {}
    variables: dict[str, Digest] = {}
    feedback: e.Routed | None = None
    """The rework that the node it led to has yet to act on."""
    conversations: dict[str, str] = {}
    evidence: dict[str, Evidence] = {}
    """The latest of each node, oldest first."""
    gate: e.GateOpened | None = None
    gates: int = 0
    permissions: dict[str, e.PermissionTracked] = {}
    usage: Usage = Usage()
    queued: bool = False
    parked: bool = False
    paused: Problem | None = None
    host_lost: bool = False
    finished: bool = False
    promoter: Actor | None = None
    """Who asked for the promotion that is under way."""
    promoted: e.RunPromoted | None = None
    ended: Literal["done", "stopped", "failed"] | None = None
    last_problem: Problem | None = None

    @property
    def id(self) -> str:
        return self.launch.id

    @property
    def setup(self) -> Setup:
        return self.prepared.setup if self.prepared else self.launch.setup

    @property
    def tree(self) -> str:
        assert self.snapshot, "a Run has a tree from the moment that its worktree is prepared"
        return self.snapshot.tree

    @property
    def unchanged(self) -> bool:
        return not (self.base and self.snapshot and self.base.tree != self.snapshot.tree)

    @property
    def open_permissions(self) -> list[str]:
        return [id for id, each in self.permissions.items() if each.standing == "open"]

    @property
    def status(self) -> Status:
        if self.ended:
            return self.ended
        if self.host_lost or (self.gate and self.gate.reason == "crashed"):
            return "crashed"
        if self.queued:
            return "pending"
        if self.finished and not self.attempt:
            return "review"
        if self.gate or self.open_permissions:
            return "needs_input"
        return "waiting" if self.paused else "running"

    @property
    def problem(self) -> Problem | None:
        asked = self.gate.question.problem if self.gate else None
        return HOST_LOST if self.host_lost else asked or self.paused or self.last_problem

    def after(self, events: Iterable[e.RunEvent]) -> "Run":
        return reduce(evolve, events, self)


def evolve(run: Run | None, event: e.RunEvent) -> Run:
    if isinstance(event, e.RunLaunched):
        assert run is None
        return Run(launch=event, runner=event.runner, cursor=event.entry)
    assert run
    match event:
        case e.RunQueued():
            return run.but(queued=True)
        case e.JobOrdered():
            job = Job(number=event.number, work=event.work)
            return run.but(job=job, jobs=event.number, queued=False)
        case e.JobEndRequested():
            assert run.job
            return run.but(job=run.job.but(ending=event.reason))
        case e.JobEnded():
            usage = run.usage + event.usage
            return run.but(job=None, host_lost=False, usage=usage, last_outcome=event.outcome)
        case e.WorktreePrepared():
            return run.but(prepared=event.prepared, base=event.prepared.base)
        case e.TreeRecorded():
            return run.but(snapshot=event.snapshot)
        case e.BaseMoved():
            return run.but(base=event.base)
        case e.AttemptStarted():
            visits = run.visits | {event.node: event.number}
            return run.but(attempt=Attempt(**dict(event)), visits=visits)
        case e.ConversationOpened():
            assert run.attempt
            named = {event.name: event.session} if event.name else {}
            attempt = run.attempt.but(session=event.session)
            return run.but(attempt=attempt, conversations=run.conversations | named)
        case e.AttemptFinished():
            return run.but(attempt=None, steps=run.steps | {event.node: event})
        case e.Routed():
            return _routed(run, event)
        case e.EvidenceRecorded():
            others = {node: each for node, each in run.evidence.items() if node != event.node}
            return run.but(evidence=others | {event.node: Evidence(made=event)})
        case e.EvidenceStaled():
            staled = {node: run.evidence[node].but(stale=event) for node in event.nodes}
            return run.but(evidence=run.evidence | staled)
        case e.ApprovalCarried():
            carried = run.evidence[event.node].but(carried_to=event.tree)
            return run.but(evidence=run.evidence | {event.node: carried})
        case e.GateOpened():
            warned = run.job and run.job.but(warned=True)
            return run.but(gate=event, gates=run.gates + 1, job=warned)
        case e.GateClosed():
            return run.but(gate=None)
        case e.PermissionTracked():
            tracked = run.permissions | {event.request: event}
            if event.standing == "settled":
                del tracked[event.request]
            return run.but(permissions=tracked)
        case e.AgentParked():
            return run.but(parked=True)
        case e.AgentWoken():
            return run.but(parked=False)
        case e.RunPaused():
            return run.but(paused=event.problem, queued=False)
        case e.RunResumed():
            return run.but(paused=None, runner=event.runner)
        case e.HostLost():
            return run.but(host_lost=True)
        case e.HostReturned():
            return run.but(host_lost=False)
        case e.FlowFinished():
            return run.but(finished=True)
        case e.PromotionRequested():
            return run.but(promoter=event.by, last_problem=None)
        case e.PromotionRefused():
            return run.but(promoter=None, last_problem=event.problem)
        case e.RunPromoted():
            return _ended(run, "done").but(promoted=event)
        case e.RunStopped():
            return _ended(run, "stopped")
        case e.RunFailed():
            return _ended(run, "failed").but(last_problem=event.problem)
        case _:
            assert_never(event)


def _routed(run: Run, event: e.Routed) -> Run:
    loops = {node: count for node, count in run.loops.items() if node not in event.resets}
    if event.rework:
        loops[event.source] = run.loops.get(event.source, 0) + 1
    variables = {name: text for name, text in run.variables.items() if name != event.variable}
    if event.variable and event.feedback:
        variables[event.variable] = event.feedback
    return run.but(
        cursor=event.target,
        finished=False,
        loops=loops,
        variables=variables,
        feedback=event if event.feedback else None,
        conversations={name: id for name, id in run.conversations.items() if name != event.forgets},
        last_problem=None,
    )


def _ended(run: Run, how: str) -> Run:
    return run.but(ended=how, attempt=None, promoter=None, paused=None, last_problem=None)


RUN = Stream("run", Run, evolve)
