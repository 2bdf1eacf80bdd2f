"""The events of a Run's lifecycle."""

from datetime import datetime

from domain.admission import CappedPool
from domain.budget import Budget
from domain.flow.graph import Demand, Export
from domain.policy.modes import Mode
from domain.project import Setup
from domain.promotion import Method
from domain.run.jobs.outcomes import Base, Snapshot
from domain.runner import RunnerConfig
from domain.values import SYSTEM, Actor, Digest, Event, Problem, Value


class Origin(Value):
    """The earlier Run whose tree this one starts from."""

    run: str
    base: Base
    snapshot: Snapshot


class Parent(Value):
    """What a Run serves. It then ends with a result, and is never promoted."""

    run: str
    """With none, it serves something else, which reads its result for itself."""
    key: str
    ceiling: Mode
    """Its mode is never laxer."""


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
    briefing: Digest | None = None
    attachments: dict[str, Digest] = {}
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
    base_branch: str | None = None
    target_branch: str
    promotion: Method = "merge"
    sockets: tuple[str, ...] = ()
    host_labels: tuple[str, ...] = ()
    pool: CappedPool = "slots"
    origin: Origin | None = None
    parent: Parent | None = None
    by: Actor = SYSTEM
    authors: tuple[str, ...] = ()
    """Those of its origin."""
    at: datetime


class RunAmended(RunLaunched):
    """Its task was edited before any work began."""

    kind = "run.amended"


class RunQueued(Event):
    kind = "run.queued"
    blocked_by: tuple[str, ...] = ()
    """Tasks, in words. With none, it waits for a slot."""
    lacks: str = ""
    """The host that it needs, in words, if none like that takes Runs."""


class RunAbandoned(Event):
    """With its task. It stops like any other."""

    kind = "run.abandoned"


class RunPaused(Event):
    kind = "run.paused"
    problem: Problem


class RunResumed(Event):
    kind = "run.resumed"
    runner: RunnerConfig


class RunConcluded(Event):
    """It has its result, and nothing of it is promoted: it serves another, or changed nothing."""

    kind = "run.concluded"
    reply: Digest | None = None


class RunStopped(Event):
    kind = "run.stopped"


class RunFailed(Event):
    kind = "run.failed"
    problem: Problem


LifecycleEvent = (
    RunLaunched | RunAmended | RunQueued | RunAbandoned | RunPaused | RunResumed
    | RunConcluded | RunStopped | RunFailed
)  # fmt: skip
