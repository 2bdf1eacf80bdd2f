"""A git repository, its defaults, and the Flows and set-up that an admin has trusted for it."""

from dataclasses import dataclass, field, replace
from typing import Annotated, assert_never

from pydantic import AfterValidator, Field

from domain.access import Role
from domain.budget import Budget
from domain.connection import Connection
from domain.forge import Forge
from domain.network import Network
from domain.policy.modes import Mode
from domain.policy.rules import Rule
from domain.promotion import Method
from domain.refusals import Refusal
from domain.values import Digest, Event, Stream, Value, digest, without


def _inside(path: str) -> str:
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith(("/", "~")) or not parts or ".." in parts or ".git" in parts:
        raise ValueError(f"{path!r} must be a path inside the repository, such as .env")
    return "/".join(parts)


SETUP_SECONDS = 1800
InsidePath = Annotated[str, Field(max_length=200), AfterValidator(_inside)]
Script = Annotated[str, Field(max_length=4000)]


class Setup(Value):
    """How a worktree is made ready. `None` leaves a choice to the next source."""

    copy_in: tuple[InsidePath, ...] | None = Field(None, max_length=50)
    setup: Script | None = None
    test: Script | None = None
    submodules: bool | None = None
    network: Network | None = None

    def over(self, other: "Setup") -> "Setup":
        return other.but(**self.model_dump(exclude_none=True))

    def between(self, settings: "Setup", detected: "Setup") -> "Setup":
        """A repository's file, below the project's settings and above what was recognised.

        The hosts stay the file's own, because those of the settings are read afresh for each job.
        """
        return settings.over(self).over(detected).but(network=self.network)

    @property
    def revision(self) -> Digest:
        return digest(self.model_dump_json(exclude_none=True).encode())


class Defaults(Value):
    target_branch: str
    base_branch: str | None = None
    """Where work starts, if not at the target."""
    flow: str | None = None
    runner: str | None = None
    bindings: dict[str, str] = {}
    """Runners by the name of a Flow's slot."""
    run_budget: Budget = Budget()
    task_budget: Budget = Budget()
    promotion: Method = "merge"
    """A new project starts with `DEFAULT_METHOD`. This default is part of the stored format."""
    mode: Mode = "work-along"
    mode_limit: Mode = "autopilot"
    allow_autopilot: bool = False
    """Without it, a Run in autopilot works as in hands-off."""
    second_person: bool = False
    """Whoever launched a Run or took it over cannot approve it."""
    sockets: tuple[str, ...] = ()
    """Checks may use these. Whatever listens there is outside the sandbox."""
    host_labels: tuple[str, ...] = ()
    """Its work goes only to hosts that have all of them."""
    setup: Setup = Setup()
    """Wins over the file in the repository, key by key."""
    detected: Setup = Setup()
    """What Signoff recognised and tried. The file in the repository wins over it."""
    named_hosts: tuple[str, ...] = ()
    """The hosts that an admin of the installation named or trusted. They may be private."""
    hosts_tried: bool = False
    """False for a project of release 0.1.0, until a trial has found the hosts that it needs."""

    @property
    def branches(self) -> tuple[str, ...]:
        """The project's own. Any other that a task names may hold work that nobody has reviewed."""
        return tuple(filter(None, (self.target_branch, self.base_branch)))


class ProjectAdded(Event):
    kind = "project.added"
    name: str
    prefix: str
    repository: str
    """A path, or a URL with its credentials removed."""
    defaults: Defaults


class DefaultsChanged(Event):
    kind = "project.defaults_changed"
    defaults: Defaults


class SetupTrusted(Event):
    kind = "project.setup_trusted"
    revision: Digest
    network: Network | None = None


class FlowAttached(Event):
    kind = "project.flow_attached"
    name: str
    revision: Digest


class ForgeConnected(Event):
    """Its token is sealed outside the ledger. With no forge, it was disconnected."""

    kind = "project.forge_connected"
    forge: Forge | None


class RuleAdded(Event):
    kind = "project.rule_added"
    rule: Rule


class WaitNoted(Event):
    """The Run holds no slot, and a change to the project could let it go on."""

    kind = "project.wait_noted"
    run: str
    waits: bool


class RuleRemoved(Event):
    kind = "project.rule_removed"
    id: str


class ConnectionStored(Event):
    kind = "project.connection_stored"
    connection: Connection


class ConnectionRevoked(Event):
    kind = "project.connection_revoked"
    name: str


class RoleChanged(Event):
    kind = "project.role_changed"
    account: str
    role: Role | None


class AskingNoted(Event):
    """A request to one named person, which ends if that person loses access."""

    kind = "project.asking_noted"
    request: str
    is_open: bool


class TaskNumbered(Event):
    kind = "project.task_numbered"
    task: str


ProjectEvent = (
    ProjectAdded
    | DefaultsChanged
    | SetupTrusted
    | FlowAttached
    | ForgeConnected
    | RuleAdded
    | RuleRemoved
    | WaitNoted
    | ConnectionStored
    | ConnectionRevoked
    | RoleChanged
    | AskingNoted
    | TaskNumbered
)


@dataclass(frozen=True)
class Project:
    name: str
    prefix: str
    repository: str
    defaults: Defaults
    has_changed_promotion: bool = False
    """Until it has, a `merge` is only the default of release 0.1.0."""
    trusted_setups: tuple[Digest, ...] = (Setup().revision,)
    file_network: Network | None = None
    """The network of the set-up file that was trusted last. A Run follows its own base's file."""
    flows: dict[str, Digest] = field(default_factory=dict)
    forge: Forge | None = None
    rules: tuple[Rule, ...] = ()
    connections: dict[str, Connection] = field(default_factory=dict)
    revoked: dict[str, Connection] = field(default_factory=dict)
    """Secrets as they were when revoked, so that a later value goes to the same commands."""
    waiting_runs: tuple[str, ...] = ()
    members: dict[str, Role] = field(default_factory=dict)
    personal_requests: tuple[str, ...] = ()
    tasks: int = 0


def require_forge(project: Project) -> None:
    if not project.forge:
        advice = f"That needs a forge, and {project.name} has none. Run `signoff project forge`."
        raise Refusal("no_forge", advice)


def evolve(project: Project | None, event: ProjectEvent) -> Project:
    if isinstance(event, ProjectAdded):
        assert project is None
        return Project(event.name, event.prefix, event.repository, event.defaults)
    assert project
    match event:
        case DefaultsChanged():
            has_changed = (
                project.has_changed_promotion
                or event.defaults.promotion != project.defaults.promotion
            )
            return replace(project, defaults=event.defaults, has_changed_promotion=has_changed)
        case SetupTrusted():
            trusted = (*project.trusted_setups, event.revision)
            return replace(project, trusted_setups=trusted, file_network=event.network)
        case FlowAttached():
            return replace(project, flows=project.flows | {event.name: event.revision})
        case ForgeConnected():
            return replace(project, forge=event.forge)
        case RuleAdded():
            return replace(project, rules=(*project.rules, event.rule))
        case RuleRemoved():
            return replace(
                project, rules=tuple(rule for rule in project.rules if rule.id != event.id)
            )
        case WaitNoted(waits=True):  # With thousands waiting, a search for each would add up.
            return replace(project, waiting_runs=(*project.waiting_runs, event.run))
        case WaitNoted():
            return replace(
                project, waiting_runs=tuple(filter(event.run.__ne__, project.waiting_runs))
            )
        case ConnectionStored(connection=connection):
            return replace(project, connections=project.connections | {connection.name: connection})
        case ConnectionRevoked(name=name):
            revoked = project.revoked | {name: project.connections[name]}
            return replace(project, connections=without(project.connections, name), revoked=revoked)
        case RoleChanged(account=account, role=role):
            return replace(
                project,
                members=without(project.members, account) | ({account: role} if role else {}),
            )
        case AskingNoted():
            rest = (id for id in project.personal_requests if id != event.request)
            return replace(project, personal_requests=(*rest, *[event.request] * event.is_open))
        case TaskNumbered():
            return replace(project, tasks=project.tasks + 1)
        case _:
            assert_never(event)


PROJECT = Stream("project", Project, evolve)
