"""What the server and a host say to each other.

Orders go to the host and may be lost, repeated or late. Reports come back through the host's
journal, in order, until the server has committed them.
"""

import json
from typing import Annotated, Literal, Protocol, TypeVar

from pydantic import Field, JsonValue

from domain.project import Setup
from domain.request import Ending, Option
from domain.run.events import EndReason
from domain.run.outcomes import Base, Outcome, Snapshot, Usage
from domain.runner import RunnerConfig
from domain.values import Problem, Value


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
    trusted_setups: tuple[str, ...]


class Prompt(Value):
    type: Literal["prompt"] = "prompt"
    agent: Agent
    text: str
    """Holds the whole context, since the agent may be unable to restore `session`."""
    session: str | None = None
    compare_trees: bool = False
    """An unheard answer is waiting, so each request must say what tree it is about."""


class Command(Value):
    type: Literal["command"] = "command"
    script: str
    shown: str
    timeout_seconds: float
    neutral: bool
    """What it leaves in the tree is undone."""


class Land(Value):
    type: Literal["land"] = "land"
    repository: str = Field(repr=False)
    target_branch: str
    base: Base
    tree: str
    """The one tree that may land."""
    message: str


class Perform(Value):
    type: Literal["perform"] = "perform"
    job: JobId
    sandbox: bool
    work: Prepare | Prompt | Command | Land = Field(discriminator="type")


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


class Ended(Value):
    type: Literal["ended"] = "ended"
    job: JobId
    outcome: Outcome
    snapshot: Snapshot | None = None
    output: str = ""
    log: str = ""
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
    SessionOpened | Asked | Settled | Acted | Ended | Entry, Field(discriminator="type")
]


class Batch(Value):
    """With no reports, it is a heartbeat."""

    epoch: str
    process: str
    pressure_seconds: float | None = None
    reports: tuple[tuple[int, Report], ...] = ()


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


Query = Annotated[Inspect | Forget | Probe | Diff, Field(discriminator="type")]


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
