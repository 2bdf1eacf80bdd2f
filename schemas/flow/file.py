"""The keys of a Flow file."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from domain.flow.graph import NodeType
from domain.request import Criticality

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]*$", max_length=64)]
SessionPolicy = Literal["resume", "new_session"]


class Section(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)
    refused: ClassVar[tuple[str, ...]] = ()
    """Keys that change what a Flow means, so ignoring them would run a different Flow."""


class CamelSection(Section):
    model_config = ConfigDict(alias_generator=to_camel)


class Action(Section):
    prompt: str | None = None
    command: str | None = None
    use: Literal["test"] | None = None


class Settings(CamelSection):
    refused = ("tools", "restrictions", "workspaceAccess", "enforcement", "limits", "plan_review")
    timeout_ms: int = Field(300_000, gt=0, le=86_400_000)
    criticality: Criticality = "medium"


class Human(CamelSection):
    role: str | None = None
    decisions: list[Name] = Field(min_length=1, max_length=20)
    comments_var: Name | None = None


class Finish(Section):
    human: Human | None = None


class End(Section):
    end: Literal["failed"]
    reason: str = Field("The Flow ended as failed.", max_length=2000)


class Rework(CamelSection):
    allowed_targets: list[str] = Field(min_length=1)
    workspace_policies: list[Literal["keep"]] = ["keep"]
    max_loops: int = Field(ge=0, le=1000)
    comments_var: Name | None = None
    session_policy: SessionPolicy | None = Field(None, alias="session_policy")
    on_exhaustion: str | None = None
    reset_targets: list[str] = []


class Node(Section):
    refused = ("input", "output", "pre_finish", "decide")
    id: Name
    type: NodeType
    settings: Settings = Settings()
    action: Action = Action()
    finish: Finish = Finish()
    transitions: dict[str, str | End] = Field(min_length=1)
    rework: Rework | None = None
    session: Name | None = None
    session_policy: SessionPolicy | None = None
    retry_safe: bool = False


class Metadata(BaseModel):
    summary: str = ""


class Defaults(Section):
    session_policy: SessionPolicy = "resume"


class File(Section):
    refused = ("requirements",)
    schema_version: Literal[1] = Field(alias="schemaVersion")
    name: str = Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]*$", max_length=64)
    metadata: Metadata = Metadata()
    compat: Any = None
    defaults: Defaults = Defaults()
    nodes: list[Any] = Field(min_length=1, max_length=200)
