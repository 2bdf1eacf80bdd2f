"""The bodies of the HTTP API."""

import json
from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from domain.budget import Budget, Spending, Usage
from domain.form import Field as FormField
from domain.project import Defaults, Setup
from domain.request import Criticality, Option, RequestKind, RequestState
from domain.run.events import Source, Use
from domain.run.readiness import Blocker
from domain.run.state import Status
from domain.runner import RunnerConfig
from domain.task import Mode
from domain.values import Problem
from schemas.flow.package import PackedFile
from schemas.host import Action, EntryKind
from schemas.junit import Tests
from schemas.yaml_file import Finding

T = TypeVar("T")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return _storable(text)


def _plain_json(values: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(values, allow_nan=False, ensure_ascii=False).encode()) > 1_000_000:
        raise ValueError("must be at most 1 MB")
    return values


Name = Annotated[str, Field(max_length=100), AfterValidator(_not_blank)]
Branch = Annotated[str, Field(max_length=200, pattern=r"^[^-\s\x00-\x1f][^\s\x00-\x1f~^:?*\[\\]*$")]


Bindings = Annotated[dict[Name, Annotated[str, Field(max_length=100)]], Field(max_length=20)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ProjectChanges(Body):
    """What is left out stays as it is."""

    target_branch: Branch | None = None
    flow: Name | None = None
    runner: Name | None = None
    bindings: Bindings = {}
    run_budget: Budget | None = None
    task_budget: Budget | None = None
    setup: Setup = Setup()


class NewProject(ProjectChanges):
    name: Name
    repository: Annotated[str, Field(max_length=2000), AfterValidator(_not_blank)]


class NewFlow(Body):
    """Give `source` alone, or a package's `files` with the Flow's own path as `entry`."""

    source: str | None = Field(None, max_length=300_000)
    entry: str = Field("flow.yaml", max_length=500)
    files: dict[str, PackedFile] = Field({}, max_length=500)


class NewReport(Body):
    gate: Name
    commit: Name
    passed: bool
    summary: Annotated[str, Field(max_length=10_000), AfterValidator(_storable)] = ""


class NewTask(Body):
    title: Annotated[str, Field(max_length=1000), AfterValidator(_not_blank)]
    prompt: Annotated[str, Field(max_length=1_000_000), AfterValidator(_storable)] = ""
    flow: Name | None = None
    runner: Name | None = None
    mode: Mode | None = None
    target_branch: Branch | None = None
    bindings: Bindings = {}
    run_budget: Budget = Budget()
    task_budget: Budget = Budget()
    launch: bool = False


class NewRunner(Body):
    config: RunnerConfig
    secrets: dict[str, str] = Field({}, max_length=50)
    """Environment variables that are stored encrypted and masked in transcripts."""
    check: bool = True


class NewToken(Body):
    name: Name


class NewAnswer(Body):
    option: Annotated[str, Field(max_length=1000)]
    text: Annotated[str, Field(max_length=10_000), AfterValidator(_storable)] | None = None
    values: Annotated[dict[str, JsonValue], AfterValidator(_plain_json)] | None = None
    confirm: bool = False
    """Agrees that work may be discarded."""


class View(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Read(View):
    catching_up: bool = False
    """The read models are seconds behind the ledger, so this may be out of date."""


class Page(Read, Generic[T]):
    items: list[T]
    next: str | None = None


class Created(View):
    id: str


class Saved(Created):
    state: RequestState


class TokenView(Created):
    token: str


class TokenSummary(Created):
    name: str


class LinkView(View):
    url: str


class Health(View):
    installation: str
    host: str | None
    """A random id of the host process, if one is reporting."""
    caught_up: bool


class FlowView(View):
    name: str
    revision: str
    summary: str = ""
    built_in: bool = False
    findings: list[Finding] = []


class ProjectView(Read):
    id: str
    name: str
    repository: str
    defaults: Defaults
    flows: list[FlowView]
    open_tasks: int


class RunnerView(View):
    name: str
    config: RunnerConfig
    paused: Problem | None


class EvidenceView(View):
    id: int
    node: str
    attempt: int
    type: str
    name: str
    """Of a gate or an artifact."""
    sort: str
    source: Source
    body: str | None
    """The digest of what can be opened."""
    inherited_from: str | None
    tests: Tests | None = None
    state: Literal["current", "stale", "superseded"]
    tree: str
    outcome: str
    passed: bool
    by: str | None
    reason: str | None


class AttemptView(View):
    node: str
    number: int
    recheck: bool
    runner: str
    started: datetime
    finished: datetime | None
    outcome: str | None
    tree_before: str
    tree_after: str | None
    uses: list[Use]
    usage: Usage
    values: JsonValue = None
    prompts: list[str] = []
    """Exactly as they were sent. Only when one node is read."""
    evidence: list[EvidenceView] = []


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
    node: str | None
    flow: str
    runner: str
    problem: Problem | None
    usage: Usage
    requests: list[str]
    """Its open requests."""
    promotable: bool
    created_at: datetime


class RunView(RunSummary):
    flow_revision: str
    scripted: bool
    sandboxed: bool
    mode: Mode
    branch: str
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
    origin: str | None
    interruptible: bool
    relaunchable: bool
    ended_at: datetime | None
    promoting: bool
    promoted_commit: str | None


class TaskView(Read):
    id: str
    project_id: str
    key: str
    title: str
    flow: str | None
    runs: list[str]
    latest: RunSummary | None
    prompt: str | None = None


class AnswerView(View):
    option: str
    label: str
    text: str
    values: JsonValue = None
    by: str
    at: datetime
    reused_from: str | None


class Moment(View):
    """One event, in words."""

    position: int
    kind: str
    at: datetime
    actor: str
    text: str
    tone: str


class RequestView(Read):
    id: str
    run_id: str
    project_id: str
    kind: RequestKind
    state: RequestState
    title: str
    options: list[Option]
    answer: AnswerView | None
    criticality: Criticality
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
    fields: list[FormField]
    document: str | None = None
    action: Action | None = None
    """Only when one request is read, as is `trail`."""
    trail: list[Moment] = []


class EntryView(View):
    id: str
    revision: int
    kind: EntryKind
    at: datetime
    title: str
    text: str
    status: str
