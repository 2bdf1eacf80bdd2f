"""Launching a Run, and what can be done to one."""

from typing import Annotated

import typer

from domain.refusals import Refusal
from signoff.cli.choices import (
    Bind,
    FlowName,
    Mode,
    Promotion,
    RunBudget,
    RunId,
    RunnerName,
    Target,
    TaskBudget,
    chosen,
)
from signoff.cli.follow import follow, wait
from signoff.cli.output import Json, show, show_list
from signoff.cli.project import ProjectOption, Test, project_here
from signoff.cli.task import Prompt
from signoff.client import Client

app = typer.Typer()


@app.command()
def run(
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
    test: Test = None,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Do not follow it.")] = False,
    as_json: Json = False,
) -> None:
    """Create a task in this repository, launch it and follow it. --test is kept for later Runs."""
    client = Client.connect()
    if not project and (runner or not flow):
        _require_runner(client, runner)
    choices = chosen(flow, runner, target, promotion, mode, bind, run_budget, task_budget)
    path = f"/projects/{project or project_here(client, test)}"
    if test is not None:
        client.send("PATCH", path, json={"setup": {"test": test}})

    created = client.post(f"{path}/tasks", title=title, prompt=prompt, launch=True, **choices)
    launched = client.get(f"/runs/{client.get('/tasks/' + created['id'])['runs'][-1]}")
    show(as_json, launched, f"Launched {launched['key']}: {client.url}/runs/{launched['id']}")
    if not (detach or as_json):
        follow(client, launched["id"])


@app.command()
def watch(run: RunId, as_json: Json = False) -> None:
    """Follow a Run until it is finished. With --json, print only how it then stands."""
    client = Client.connect()
    id = client.get(f"/runs/{run}")["id"]
    return show(True, wait(client, id), "") if as_json else follow(client, id)


@app.command()
def runs(project: ProjectOption = None, as_json: Json = False) -> None:
    """List the latest Runs, of all projects unless one is named."""
    found = Client.connect().get("/runs", project=project)["items"]
    rows = ((r["id"][:8], r["key"], r["status"], r["title"][:60], r["activity"]) for r in found)
    show_list(as_json, found, rows, "No Runs.")


@app.command()
def stop(run: RunId, as_json: Json = False) -> None:
    """End a Run for good. Its worktree is kept."""
    stopped = Client.connect().post(f"/runs/{run}/stop")
    show(as_json, stopped, f"{stopped['activity']}.")


@app.command()
def interrupt(run: RunId, as_json: Json = False) -> None:
    """End the agent's turn, and open a request: resume, restart or stop."""
    found = Client.connect().post(f"/runs/{run}/interrupt")
    show(
        as_json, found, f"Interrupting. Decide what follows with `signoff watch {found['id'][:8]}`."
    )


@app.command()
def relaunch(run: RunId, as_json: Json = False) -> None:
    """Start a new Run from a failed or stopped one's tree, at the node where it ended."""
    new = Client.connect().post(f"/runs/{run}/relaunch")
    show(as_json, new, f"Launched. Follow it with `signoff watch {new['id'][:8]}`.")


@app.command()
def recover(run: RunId, as_json: Json = False) -> None:
    """Restore a crashed Run in its worktree."""
    show(as_json, Client.connect().post(f"/runs/{run}/recover"), "Recovering.")


def _require_runner(client: Client, name: str | None) -> None:
    """Before the repository is registered, so that a mistake leaves nothing behind."""
    names = [runner["name"] for runner in client.get("/runners")["items"]]
    if not names or (name and name not in names):
        known = f"There is no runner {name!r}." if name else "There is no runner yet."
        raise Refusal("runner_not_found", f"{known} Add one with `signoff runner add claude`.")
