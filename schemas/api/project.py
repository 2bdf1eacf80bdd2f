"""Projects and their Flows."""

from typing import Annotated

from pydantic import AfterValidator, Field

from domain.budget import Budget
from domain.project import Defaults, Setup
from schemas.api.base import Bindings, Body, Branch, Name, Read, View, not_blank
from schemas.flow.package import PackedFile
from schemas.yaml_file import Finding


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
    repository: Annotated[str, Field(max_length=2000), AfterValidator(not_blank)]


class NewFlow(Body):
    """Give `source` alone, or a package's `files` with the Flow's own path as `entry`."""

    source: str | None = Field(None, max_length=300_000)
    entry: str = Field("flow.yaml", max_length=500)
    files: dict[str, PackedFile] = Field({}, max_length=500)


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
