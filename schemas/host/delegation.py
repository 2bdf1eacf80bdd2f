"""The arguments of an orchestrator's tools. The host offers them, and the server acts on them."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from domain.policy.modes import Mode

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class ResultField(BaseModel):
    name: Key
    type: Literal["string", "number", "boolean", "array", "json"] = "string"


class RunDelegate(BaseModel):
    """Give one piece of work to a child agent. It starts when you end your turn."""

    key: Key = Field(description="A short name. The same call again makes no second child.")
    prompt: str = Field(min_length=1, max_length=100_000, description="All that it must know.")
    after: list[Key] = Field([], max_length=64, description="Children whose results it needs.")
    result: list[ResultField] = Field([], max_length=20, description="Fields that it must return.")
    runner: str = Field("", max_length=100, description="By default, your own.")
    flow: str | None = Field(None, max_length=100, description="One that your prompt lists.")
    mode: Mode | None = Field(None, description="Never laxer than yours.")
    read_only: bool = False
    orchestrates: bool = Field(False, description="Whether it may delegate in turn.")


class RunPlan(BaseModel):
    """Delegate to several children at once. List each after those that it needs."""

    children: list[RunDelegate] = Field(min_length=1, max_length=64)


class RunCollect(BaseModel):
    """See how your children stand, with the results so far. It does not wait: end your turn."""


class RunCancel(BaseModel):
    """Stop a child, or keep it from starting."""

    key: Key


DELEGATION: dict[str, type[BaseModel]] = {
    "run_delegate": RunDelegate,
    "run_plan": RunPlan,
    "run_collect": RunCollect,
    "run_cancel": RunCancel,
}
