"""What the server asks a host. A query is safe to repeat, so none is journaled."""

from typing import Annotated, Literal, Protocol, TypeVar

from pydantic import Field, JsonValue

from domain.project import Setup
from domain.values import Problem, Value
from schemas.host.diff import DiffQuery
from schemas.host.orders import Agent, Prepare


class Repository(Value):
    location: str
    default_branch: str
    setup: Setup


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


Query = Annotated[Inspect | Try | Forget | Probe | DiffQuery, Field(discriminator="type")]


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
