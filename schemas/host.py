"""What the server and a host say to each other.

Orders go to the host and may be lost, repeated or late. Reports come back through the host's
journal, in order, until the server has committed them.
"""

import json
from typing import Annotated, Literal, Protocol, TypeVar

from pydantic import Field, JsonValue

from domain.budget import Usage
from domain.flow.graph import Requirement
from domain.project import Setup
from domain.request import Ending, Option
from domain.run.events import EndReason, Origin
from domain.run.outcomes import Base, Outcome, Snapshot
from domain.runner import RunnerConfig
from domain.values import Problem, Value
from schemas.flow.package import PackedFile


class JobId(Value):
    project: str
    run: str
    number: int


class Agent(Value):
    config: RunnerConfig
    secrets: dict[str, str] = Field({}, repr=False)


class Prepare(Value):
    type: Literal["prepare"] = "prepare"
    repository: str = Field(repr=False)
    branch: str
    target_branch: str
    setup: Setup
    detected: Setup = Setup()
    trusted_setups: tuple[str, ...]
    flow_files: dict[str, PackedFile] = {}
    requirements: tuple[Requirement, ...] = ()
    origin: Origin | None = None


class Restore(Value):
    type: Literal["restore"] = "restore"
    commit: str
    head: str


class Wanted(Value):
    """A file to bring back: one in the worktree, or the one that a variable names."""

    name: str
    path: str | None = None
    variable: str | None = None
    fresh: bool = False
    """One that is older than the step is left where it lies."""


class Step(Value):
    """What an agent's and a command's work have in common."""

    neutral: bool = False
    """What it leaves in the tree is undone."""
    read_only: bool = False
    continues: bool = False
    """An earlier job began this step."""
    wanted: tuple[Wanted, ...] = ()
    env: dict[str, str] = {}
    masked: dict[str, str] = Field({}, repr=False)
    """Secrets that it is not given, but could print."""


class Prompt(Step):
    type: Literal["prompt"] = "prompt"
    agent: Agent
    text: str
    """Holds the whole context, since the agent may be unable to restore `session`."""
    session: str | None = None
    session_cost: float = 0
    """What earlier jobs have already counted of that session's total."""
    model: str | None = None
    """The node's wish. It is met if the agent lets its model be chosen."""
    compare_trees: bool = False
    """An unheard answer is waiting, so each request must say what tree it is about."""


class Command(Step):
    type: Literal["command"] = "command"
    script: str
    shown: str
    timeout_seconds: float


class Compare(Value):
    """Ends like a command: with 0 if the changed paths are as the globs say."""

    type: Literal["compare"] = "compare"
    old: str
    new: str
    must_touch: tuple[str, ...]
    must_not_touch: tuple[str, ...]


class Land(Value):
    type: Literal["land"] = "land"
    repository: str = Field(repr=False)
    target_branch: str
    base: Base
    tree: str
    """The one tree that may land."""
    message: str


Task = Prepare | Restore | Prompt | Command | Compare | Land


class Perform(Value):
    type: Literal["perform"] = "perform"
    job: JobId
    sandbox: bool
    work: Task = Field(discriminator="type")


class End(Value):
    type: Literal["end"] = "end"
    job: JobId
    reason: EndReason


class Deliver(Value):
    type: Literal["deliver"] = "deliver"
    job: JobId
    request: str
    option: str
    text: str


class Order(Value):
    epoch: str
    """The journal that it is meant for. A host with another one refuses it."""
    body: Perform | End | Deliver = Field(discriminator="type")


class Receipt(Value):
    status: Literal["taken", "backpressure", "agent_gone", "wrong_epoch"]


class FileEdit(Value):
    path: str
    old: str | None = None
    new: str = ""


class Action(Value):
    """What an agent asks to do, merged from all that it has said about the call."""

    kind: str = "other"
    title: str = ""
    input: JsonValue = None
    edits: tuple[FileEdit, ...] = ()
    paths: tuple[str, ...] = ()

    @property
    def canonical(self) -> bytes:
        return json.dumps(self.model_dump(mode="json"), sort_keys=True).encode()

    @property
    def command(self) -> str | None:
        given = self.input.get("command") if isinstance(self.input, dict) else None
        if given is None and self.kind == "execute":
            return self.title
        return given if isinstance(given, str) else None


class SessionOpened(Value):
    type: Literal["session_opened"] = "session_opened"
    job: JobId
    session: str


class Asked(Value):
    type: Literal["asked"] = "asked"
    job: JobId
    request: str
    action: Action
    options: tuple[Option, ...]
    tree: str | None


class Settled(Value):
    type: Literal["settled"] = "settled"
    job: JobId
    request: str
    state: Literal["delivered"] | Ending
    parked: bool = False


class Acted(Value):
    type: Literal["acted"] = "acted"
    job: JobId
    request: str
    status: str


class Sighting(Value):
    """The worktree as the host found it, with its diff and commits from the base."""

    job: JobId
    snapshot: Snapshot | None = None
    diff: str = ""
    commits: str = ""


class Began(Sighting):
    type: Literal["began"] = "began"


class Ended(Sighting):
    type: Literal["ended"] = "ended"
    outcome: Outcome
    files: dict[str, PackedFile] = {}
    output: str = ""
    """A command's standard output, or an agent's last message."""
    log: str = ""
    """The end of all that it printed or said."""
    usage: Usage = Usage()


EntryKind = Literal["prompt", "message", "thought", "tool", "command", "output", "notice"]


class Entry(Value):
    """One block of a transcript. It is sent again, whole, each time that it grows."""

    type: Literal["entry"] = "entry"
    job: JobId
    number: int
    kind: EntryKind
    time: float
    text: str
    title: str = ""
    status: str = ""


Report = Annotated[
    Began | SessionOpened | Asked | Settled | Acted | Ended | Entry, Field(discriminator="type")
]


class Gauge(Value):
    """How a job that is running stands. It is not journaled: the next one replaces it."""

    job: JobId
    usage: Usage
    silent_seconds: float = 0
    repeats: int = 0


class Batch(Value):
    """With no reports, it is a heartbeat."""

    epoch: str
    process: str
    pressure_seconds: float | None = None
    reports: tuple[tuple[int, Report], ...] = ()
    gauges: tuple[Gauge, ...] = ()


class Taken(Value):
    """The server's reply, once a batch is committed."""

    disowned: tuple[JobId, ...] = ()
    """Jobs of quarantined Runs. No order can be given for them, so the host ends them."""


class Repository(Value):
    location: str
    default_branch: str
    setup: Setup


class ChangedFile(Value):
    path: str
    old_path: str | None
    status: str
    mode: str | None
    """What it has become, if that is not a plain file, or was something else before."""
    added: int | None
    """`None` for a binary file."""
    removed: int | None
    patch: str | None = None
    """`None` if it was not asked for, or is too large."""


class Changes(Value):
    files: tuple[ChangedFile, ...]
    total: int
    added: int
    removed: int


class Inspect(Value):
    """Mirrors a repository. `Forget` undoes it."""

    type: Literal["inspect"] = "inspect"
    project: str
    repository: str = Field(repr=False)
    branch: str | None


class Try(Value):
    """Recognises how a project builds, and tries that on its base commit."""

    type: Literal["try"] = "try"
    project: str
    sandbox: bool
    prepare: Prepare


class Tried(Value):
    name: str
    command: str
    exit_code: int
    log: str


class Trial(Value):
    toolchains: tuple[str, ...] = ()
    proposal: Setup = Setup()
    steps: tuple[Tried, ...] = ()
    works: bool = False
    """Tests that run and fail still work: mending them may be the first task."""


class Forget(Value):
    type: Literal["forget"] = "forget"
    project: str


class Probe(Value):
    """Starts an agent as a Run would, up to its asking mode, and ends it."""

    type: Literal["probe"] = "probe"
    agent: Agent


class Diff(Value):
    type: Literal["diff"] = "diff"
    project: str
    old: str
    new: str
    offset: int = 0
    path: str | None = None
    """One file alone, with a far higher limit on its size."""


Query = Annotated[Inspect | Try | Forget | Probe | Diff, Field(discriminator="type")]


class Nothing(Value):
    pass


class Reply(Value):
    result: JsonValue = None
    problem: Problem | None = None


R = TypeVar("R", bound=Value)


class Host(Protocol):
    @property
    def process(self) -> str | None:
        """The host process that is reporting, if any is."""

    async def ask(self, query: Query, result: type[R]) -> R:
        """Raises a refusal if the host cannot answer, or is not there."""
