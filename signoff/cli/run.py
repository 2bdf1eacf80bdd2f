"""Launching a Run, and what can be done to one."""

from typing import Annotated

import typer

from domain.refusals import Refusal
from signoff.cli import agent, chat
from signoff.cli.choices import (
    Base,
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
from signoff.cli.network import traffic_lines
from signoff.cli.output import Json, listed, show, show_list
from signoff.cli.project import ProjectOption, Test, project_here
from signoff.cli.task import Attach, Priority, Prompt, create_task, sorted_as
from signoff.client import Client

app = typer.Typer()
app.add_typer(chat.app)
app.add_typer(agent.app, name="agent", no_args_is_help=True)


@app.command()
def run(
    title: str,
    prompt: Prompt = "",
    project: ProjectOption = None,
    attach: Attach = None,
    priority: Priority = None,
    flow: FlowName = None,
    runner: RunnerName = None,
    base: Base = None,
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
    body = chosen(flow, runner, base, target, promotion, mode, bind, run_budget, task_budget)
    body |= sorted_as(priority, None, None) | {"title": title, "prompt": prompt}
    project = project or project_here(client, test)
    if test is not None:
        client.send("PATCH", f"/projects/{project}", json={"setup": {"test": test}})
    task = create_task(client, project, body | {"launch": len(attach or []) < 2}, attach)
    id = task["runs"][-1] if task["runs"] else client.post(f"/tasks/{task['id']}/runs")["id"]
    launched = client.get(f"/runs/{id}")
    show(
        as_json,
        launched,
        f"Launched {launched['key']}: {client.get('/health')['url']}/runs/{launched['id']}",
    )
    if not (detach or as_json):
        follow(client, launched["id"])


@app.command()
def watch(run: RunId, as_json: Json = False) -> None:
    """Follow a Run until it is finished. With --json, print only how it then stands."""
    client = Client.connect()
    id = client.get(f"/runs/{run}")["id"]
    return show(True, wait(client, id), "") if as_json else follow(client, id)


@app.command("show")
def show_run(run: RunId, as_json: Json = False) -> None:
    """Show how a Run stands: its status, its mode, what its sandbox lacks, and its hosts."""
    found = Client.connect().get(f"/runs/{run}")
    facts = ("status", "activity", "flow", "runner", "branch", "worktree", "mode")
    lines = [
        f"{found['key']}: {found['title']}",
        listed({name: found[name] for name in facts}),
        found["boundary_gap"] or found["autopilot_waits"],
        None if found["sandboxed"] else "Its agent has no sandbox.",
        *traffic_lines(found),
    ]
    show(as_json, found, "\n".join(filter(None, lines)))


@app.command()
def runs(
    words: Annotated[str | None, typer.Argument(help="Of the key, title or prompt.")] = None,
    project: ProjectOption = None,
    status: Annotated[str | None, typer.Option(help="Such as pending or failed, or live.")] = None,
    by: Annotated[str | None, typer.Option(help="Who launched it: a name, or me.")] = None,
    as_json: Json = False,
) -> None:
    """List the latest Runs, of all projects unless one is named."""
    found = Client.connect().get("/runs", project=project, status=status, by=by, q=words)["items"]
    rows = ((r["id"][:8], r["key"], r["status"], r["title"][:60], r["activity"]) for r in found)
    show_list(as_json, found, rows, "No Runs.")


@app.command()
def replay(
    run: RunId,
    at: Annotated[int | None, typer.Option(min=0, help="An event's position.")] = None,
    as_json: Json = False,
) -> None:
    """List a Run's events with their positions, or show the Run as it stood at one."""
    client = Client.connect()
    if at is None:
        moments = list(client.each(f"/runs/{run}/timeline"))[::-1]
        rows = ((each["position"], each["at"][:19], each["text"]) for each in moments)
        return show_list(as_json, moments, rows, "")
    then = client.get(f"/runs/{run}", at=at)
    lines = [f"{then['status']}: {then['activity']}", f"Tree: {then['tree']}"]
    lines += [f"{e['name'] or e['node']}: {e['outcome']}, {e['state']}" for e in then["evidence"]]
    lines.append(f"{client.get('/health')['url']}/runs/{then['id']}?at={at}")
    return show(as_json, then, "\n".join(lines))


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
