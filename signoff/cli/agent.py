"""Standalone agents. Each is a task, so `signoff task` edits and schedules it too."""

from typing import Annotated, Any

import typer

from domain.refusals import Invalid
from signoff.cli.choices import Base, Mode, RunnerName, Target
from signoff.cli.follow import follow
from signoff.cli.output import Json, show, show_list
from signoff.cli.project import ProjectOption, project_here
from signoff.client import Client

app = typer.Typer(help="Standalone agents: a named prompt, run on demand or on a schedule.")
Agent = Annotated[str, typer.Argument(help="Its name, or its task's key.")]


@app.command()
def add(
    name: str,
    prompt: Annotated[str, typer.Option(help="What it is told each time.")],
    project: ProjectOption = None,
    runner: RunnerName = None,
    mode: Mode = None,
    base: Base = None,
    target: Target = None,
    cron: Annotated[str | None, typer.Option(help="Such as '0 2 * * mon-fri'.")] = None,
    zone: Annotated[str | None, typer.Option(help="By default, this machine's.")] = None,
    as_json: Json = False,
) -> None:
    """Add an agent to a project."""
    from tzlocal import get_localzone_name

    client = Client.connect()
    schedule = {"cron": cron, "zone": zone or get_localzone_name() or "UTC"} if cron else None
    choices = {"runner": runner, "mode": mode, "base_branch": base, "target_branch": target}
    path = _agents(client, project)
    added = client.post(path, name=name, prompt=prompt, schedule=schedule, **choices)
    task = client.get(f"/tasks/{added['id']}")
    show(as_json, task, f"Added. Run it now with `signoff agent run {task['key']}`.")


@app.command("list")
def list_agents(project: ProjectOption = None, as_json: Json = False) -> None:
    """List a project's agents, with their next launch and their latest Run."""
    client = Client.connect()
    found = list(client.each(_agents(client, project)))
    rows = (
        (
            each["key"],
            each["title"],
            (each["schedule"] or {}).get("next_at") or "on demand",
            each["latest"]["activity"] if each["latest"] else "Never run",
        )
        for each in found
    )
    show_list(as_json, found, rows, "No agents. Add one with `signoff agent add`.")


@app.command()
def run(
    agent: Agent,
    project: ProjectOption = None,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Do not follow it.")] = False,
    as_json: Json = False,
) -> None:
    """Launch an agent now, and follow it."""
    client = Client.connect()
    id = client.post(f"/tasks/{_named(client, project, agent)['id']}/runs")["id"]
    show(as_json, client.get(f"/runs/{id}"), f"Launched: {client.get('/health')['url']}/runs/{id}")
    if not (detach or as_json):
        follow(client, id)


@app.command()
def remove(agent: Agent, project: ProjectOption = None, as_json: Json = False) -> None:
    """Abandon its task. That ends its schedule and its live Runs, and keeps its history."""
    client = Client.connect()
    task = _named(client, project, agent)
    client.post(f"/tasks/{task['id']}/abandon")
    undo = f"Removed. `signoff task reopen {task['key']}` brings it back, with no schedule."
    show(as_json, client.get(f"/tasks/{task['id']}"), undo)


def _agents(client: Client, project: str | None) -> str:
    return f"/projects/{project or project_here(client)}/agents"


def _named(client: Client, project: str | None, name: str) -> Any:
    found = [
        each
        for each in client.each(_agents(client, project))
        if name.casefold() in (each["key"].casefold(), each["title"].casefold())
    ]
    if not found:
        raise Invalid("agent_not_found", f"There is no agent {name!r}. See `signoff agent list`.")
    if found[1:]:
        keys = ", ".join(each["key"] for each in found)
        raise Invalid("agent_ambiguous", f"Several agents have that name. Give one of: {keys}.")
    return found[0]
