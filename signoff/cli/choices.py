"""Arguments and options that commands have in common."""

from typing import Annotated, Any, Literal

import typer

from domain.refusals import Invalid
from signoff.cli import completion

BUDGET = "Such as cost_usd=5,tokens=2000000,minutes=60, or none."
RunId = Annotated[
    str,
    typer.Argument(
        help="Its id, the start of that, or its task's key.", autocompletion=completion.runs
    ),
]
TaskId = Annotated[
    str,
    typer.Argument(
        help="A task's key, its id or the start of that.", autocompletion=completion.tasks
    ),
]
Base = Annotated[
    str | None, typer.Option("--base-branch", help="The branch to start from, if not the target.")
]
Target = Annotated[str | None, typer.Option("--target-branch", help="The branch to land on.")]
Promotion = Annotated[
    Literal["merge", "squash", "push", "pull_request"] | None,
    typer.Option(help="How approved work reaches the target."),
]
ModeName = Literal["work-along", "run-it-yourself", "contained", "hands-off", "autopilot"]
Mode = Annotated[ModeName | None, typer.Option(help="How much the agent has to ask.")]
FlowName = Annotated[str | None, typer.Option(help="The Flow to run.")]
RunnerName = Annotated[
    str | None,
    typer.Option(help="The runner that does the work.", autocompletion=completion.runners),
]
Bind = Annotated[
    list[str] | None, typer.Option(metavar="SLOT=RUNNER", help="A runner for a Flow's slot.")
]
RunBudget = Annotated[str | None, typer.Option(help=f"For each Run. {BUDGET}")]
TaskBudget = Annotated[str | None, typer.Option(help=f"For all Runs of a task. {BUDGET}")]


def chosen(
    flow: str | None,
    runner: str | None,
    base: str | None,
    target: str | None,
    promotion: str | None,
    mode: str | None,
    bind: list[str] | None,
    run_budget: str | None,
    task_budget: str | None,
) -> dict[str, Any]:
    budgets = {"run_budget": run_budget, "task_budget": task_budget}
    limits = {
        key: pairs([] if text == "none" else text.split(","))
        for key, text in budgets.items()
        if text
    }
    given = {
        "flow": flow,
        "runner": runner,
        "base_branch": base,
        "target_branch": target,
        "promotion": promotion,
        "mode": mode,
        "bindings": pairs(bind),
    }
    return {name: value for name, value in given.items() if value} | limits


def pairs(given: list[str] | None) -> dict[str, str]:
    found = {}
    for each in given or []:
        name, equals, value = each.partition("=")
        if not (name.strip() and equals):
            raise Invalid("invalid", f"Give NAME=VALUE, not {each!r}.")
        found[name.strip()] = value
    return found
