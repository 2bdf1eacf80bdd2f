from typing import Annotated

import typer

from signoff.cli.choices import (
    Bind,
    FlowName,
    Mode,
    Promotion,
    RunBudget,
    RunnerName,
    Target,
    TaskBudget,
    chosen,
)
from signoff.cli.output import Json, show, show_list
from signoff.cli.project import ProjectOption, project_here
from signoff.client import Client

app = typer.Typer(help="Tasks on a project's board.")
Prompt = Annotated[str, typer.Option(help="The outcome that you want. By default, the title.")]


@app.command()
def create(
    title: str,
    prompt: Prompt = "",
    project: ProjectOption = None,
    flow: FlowName = None,
    runner: RunnerName = None,
    target: Target = None,
    promotion: Promotion = None,
    mode: Mode = None,
    bind: Bind = None,
    run_budget: RunBudget = None,
    task_budget: TaskBudget = None,
    as_json: Json = False,
) -> None:
    """Put a task in the backlog."""
    client = Client.connect()
    path = f"/projects/{project or project_here(client)}/tasks"
    choices = chosen(flow, runner, target, promotion, mode, bind, run_budget, task_budget)
    created = client.post(path, title=title, prompt=prompt, **choices)
    task = client.get(f"/tasks/{created['id']}")
    show(
        as_json, task, f"Created {task['key']}. Launch it with `signoff task launch {task['key']}`."
    )


@app.command()
def launch(
    task: Annotated[str, typer.Argument(help="Its key or id.")], as_json: Json = False
) -> None:
    """Start a new Run of a task."""
    run = Client.connect().post(f"/tasks/{task}/runs")
    show(as_json, run, f"Launched. Follow it with `signoff watch {run['id'][:8]}`.")


@app.command("list")
def list_tasks(project: ProjectOption = None, as_json: Json = False) -> None:
    """List a project's tasks, newest first."""
    client = Client.connect()
    tasks = list(client.each(f"/projects/{project or project_here(client)}/tasks"))
    rows = (
        (t["key"], t["latest"]["status"] if t["latest"] else "backlog", t["title"]) for t in tasks
    )
    show_list(as_json, tasks, rows, "No tasks.")
