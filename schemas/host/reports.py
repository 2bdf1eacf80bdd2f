"""What a host reports: through its journal, in order, until the server has committed it."""

from typing import Annotated, Literal

from pydantic import Field

from domain.action import Action
from domain.assessment import Assessment
from domain.budget import Usage
from domain.fleet import LOCAL
from domain.form import Field as FormField
from domain.limits import RunLimits
from domain.network import Traffic
from domain.request.events import Ending
from domain.request.values import JobKind, Option
from domain.run.jobs.outcomes import Outcome, Snapshot
from domain.values import Value
from schemas.flow.package import PackedFile
from schemas.host.orders import JobId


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
    kind: JobKind = "permission"
    assessment: Assessment | None = None
    is_own: bool = False
    """It is only for permission to call one of Signoff's own tools."""
    fields: tuple[FormField, ...] = ()
    reason: str = ""
    """In the agent's words."""


class Unasked(Value):
    type: Literal["unasked"] = "unasked"
    job: JobId
    action: Action
    status: str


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


class Connected(Value):
    type: Literal["connected"] = "connected"
    job: JobId
    traffic: tuple[Traffic, ...]


class HostsTried(Value):
    """The public hosts, not listed yet, that the base commit's set-up and tests reached."""

    type: Literal["hosts_tried"] = "hosts_tried"
    job: JobId
    hosts: tuple[str, ...]
    are_all: bool = True
    """No further trial is needed, since it would find no other hosts."""


class WorktreeReport(Value):
    """The worktree as the host found it, with its diff and commits from the base."""

    job: JobId
    snapshot: Snapshot | None = None
    diff: str = ""
    commits: str = ""


class Began(WorktreeReport):
    type: Literal["began"] = "began"


class Ended(WorktreeReport):
    type: Literal["ended"] = "ended"
    outcome: Outcome
    files: dict[str, PackedFile] = {}
    output: str = ""
    """A command's standard output, or an agent's last message."""
    log: str = ""
    """The end of all that it printed or said."""
    context_tokens: int | None = None
    usage: Usage = Usage()


EntryKind = Literal[
    "prompt", "message", "thought", "tool", "command", "output", "notice", "decision"
]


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
    Began
    | SessionOpened
    | Asked
    | Unasked
    | Settled
    | Acted
    | Connected
    | HostsTried
    | Ended
    | Entry,
    Field(discriminator="type"),
]


class Gauge(Value):
    """How a job that is running stands. It is not journaled: the next one replaces it."""

    job: JobId
    usage: Usage
    silent_seconds: float = 0
    repeats: int = 0


class Batch(Value):
    """With no reports, it is a heartbeat."""

    host: str = LOCAL
    """The server takes it from the subject, which NATS lets only that host use."""
    epoch: str
    process: str
    clock: float = 0
    journal_bytes: int = 0
    limits: RunLimits | None = None
    pressure_seconds: float | None = None
    reports: tuple[tuple[int, Report], ...] = ()
    gauges: tuple[Gauge, ...] | None = ()
    """A busy host sends them with only some of its batches."""


class Taken(Value):
    """The server's reply, once a batch is committed."""

    disowned: tuple[JobId, ...] = ()
    """Jobs of Runs that have moved on or are quarantined. The host ends them."""
