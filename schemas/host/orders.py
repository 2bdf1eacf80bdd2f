"""What the server tells a host to do. An order may be lost, repeated or late."""

from typing import Literal

from pydantic import Field, JsonValue

from domain.flow.graph import Requirement
from domain.limits import Resource
from domain.network import Access
from domain.project import Setup
from domain.run.events import EndReason, Origin
from domain.runner import RunnerConfig
from domain.values import Value
from schemas.flow.package import PackedFile
from schemas.host.branches import BranchWork, Upstream

LEASE_SECONDS = 5


class JobId(Value):
    project: str
    run: str
    number: int


class Provider(Value):
    """A service that answers an agent's model calls."""

    name: str
    routes: dict[str, str] = Field(repr=False)
    """The base address for each pattern of `METHOD /path`. An address may hold a password."""
    keys: dict[str, str] = Field({}, repr=False)
    """The real API keys, by the variable in which the agent has a placeholder for each."""


class Agent(Value):
    config: RunnerConfig
    secrets: dict[str, str] = Field({}, repr=False)
    providers: tuple[Provider, ...] = Field((), exclude=True)
    """What the agent reaches through the gateway. The host fills this in from the preset."""

    @property
    def real_keys(self) -> dict[str, str]:
        return {name: key for each in self.providers for name, key in each.keys.items()}


class SetupSecrets(Value):
    """The set-up's secrets, and what a person has decided about code that nobody has reviewed."""

    values: dict[str, str] = Field({}, repr=False)
    allowed_trees: tuple[str, ...] = ()
    denied_tree: str | None = None
    """If the set-up fails without its secrets on a tree that is in neither, a person is asked."""


class Prepare(Value):
    type: Literal["prepare"] = "prepare"
    upstream: Upstream
    setup: Setup
    detected: Setup = Setup()
    trusted_setups: tuple[str, ...]
    flow_files: dict[str, PackedFile] = {}
    requirements: tuple[Requirement, ...] = ()
    origin: Origin | None = None
    base_branch: str | None = None
    attachments: dict[str, PackedFile] = {}
    setup_secrets: SetupSecrets = SetupSecrets()
    check_secrets: dict[str, str] = Field({}, repr=False)
    sockets: tuple[str, ...] = ()


class Remake(Value):
    """Makes a lost worktree again. `prepare.origin` is what it held."""

    type: Literal["remake"] = "remake"
    prepare: Prepare
    first_base: str
    is_held: bool
    """A person has taken it over."""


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
    secrets: dict[str, str] = Field({}, repr=False)
    """An agent is given these as files, and a command as variables."""


class Prompt(Step):
    type: Literal["prompt"] = "prompt"
    agent: Agent
    text: str
    """Holds the whole context, since the agent may be unable to restore `session`."""
    sequel: str = ""
    """If there is one, an agent that has restored `session` is told only this."""
    session: str | None = None
    session_cost: float = 0
    """What earlier jobs have already counted of that session's total."""
    model: str | None = None
    """The node's wish. It is met if the agent lets its model be chosen."""
    answer_only: bool = False
    delegates: bool = False
    carries: tuple[str, ...] = ()
    """The requests whose answers are in its text."""
    stored: tuple[str, ...] = ()
    """The names of the secrets that it can ask for and get."""
    compare_trees: bool = False
    """An unheard answer is waiting, so each request must say what tree it is about."""


class Command(Step):
    type: Literal["command"] = "command"
    script: str
    shown: str
    timeout_seconds: float
    sockets: tuple[str, ...] = ()


class Check(Value):
    """A check or a command gate, which runs in a clean checkout after a set-up of its own."""

    type: Literal["check"] = "check"
    command: Command
    upstream: Upstream
    setup: Setup
    setup_secrets: SetupSecrets
    artifacts: dict[str, PackedFile] = {}
    """The Flow's artifacts by path. Those that git ignores are put into the checkout."""
    lists_all_files: bool = False
    """Git lists the Run's new files even if nobody added them. A gate sees them as untracked."""


class ReadSetup(Value):
    """Reads the set-up file of a base that has moved."""

    type: Literal["read_setup"] = "read_setup"
    commit: str
    setup: Setup
    detected: Setup
    """The project's settings and what was recognised, as they are now."""
    trusted_setups: tuple[str, ...]


class RepeatSetup(Value):
    type: Literal["repeat_setup"] = "repeat_setup"
    setup: Setup


class Compare(Value):
    """Ends like a command: with 0 if the changed paths are as the globs say."""

    type: Literal["compare"] = "compare"
    old: str
    new: str
    must_touch: tuple[str, ...]
    must_not_touch: tuple[str, ...]


Task = (
    Prepare
    | Remake
    | Restore
    | ReadSetup
    | RepeatSetup
    | Prompt
    | Command
    | Check
    | Compare
    | BranchWork
)


class Perform(Value):
    type: Literal["perform"] = "perform"
    job: JobId
    sandbox: bool
    raised_limits: dict[Resource, int] = {}
    secrets: dict[str, str] = Field({}, repr=False)
    """All that the job could come across. They are masked in whatever it reports."""
    copies: tuple[tuple[str, str], ...] = ()
    """Each is another Run, and a commit or tree of it to copy into this Run's store first."""
    access: Access = Access()
    carries: tuple[str, ...] = ()
    """The `network` requests whose answers are in `access`, if no agent has to be told them."""
    trial: Prepare | None = None
    """Set until a trial has found the hosts that the project needs. It comes before the work."""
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
    values: dict[str, JsonValue] = {}
    secret: str = Field("", repr=False)
    by: str = ""
    """Who decided, for the transcript. What a mode or a rule allowed would only crowd it."""


class Lease(Value):
    """From the last batch that the server heard. It lapses before a Run can move on without it."""

    process: str
    clock: float

    def holds(self, process: str, now: float) -> bool:
        return process == self.process and 0 <= now - self.clock < LEASE_SECONDS


class Order(Value):
    epoch: str
    """The journal that it is meant for. A host with another one refuses it."""
    lease: Lease | None = None
    body: Perform | End | Deliver = Field(discriminator="type")


class Receipt(Value):
    status: Literal["taken", "backpressure", "agent_gone", "wrong_epoch", "lease_expired"]
