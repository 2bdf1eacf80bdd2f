"""Tasks."""

from typing import Annotated

from pydantic import AfterValidator, Field

from domain.budget import Budget
from domain.policy.modes import Mode
from domain.promotion import Method
from schemas.api.base import Bindings, Body, Branch, Name, Read, not_blank, storable
from schemas.api.run import RunSummary


class NewTask(Body):
    title: Annotated[str, Field(max_length=1000), AfterValidator(not_blank)]
    prompt: Annotated[str, Field(max_length=1_000_000), AfterValidator(storable)] = ""
    flow: Name | None = None
    runner: Name | None = None
    mode: Mode | None = None
    target_branch: Branch | None = None
    promotion: Method | None = None
    bindings: Bindings = {}
    run_budget: Budget = Budget()
    task_budget: Budget = Budget()
    launch: bool = False


class TaskView(Read):
    id: str
    project_id: str
    key: str
    title: str
    flow: str | None
    runs: list[str]
    latest: RunSummary | None
    prompt: str | None = None
