import os
import subprocess
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from domain.refusals import Invalid
from signoff.cli.output import Json, progress, show, show_list
from signoff.client import Client

app = typer.Typer(help="Repositories that Signoff works on.")
ProjectOption = Annotated[
    str | None, typer.Option("--project", "-p", help="Name or id. By default, the repository here.")
]
Test = Annotated[str | None, typer.Option(help="The command that checks each Run.")]
SetupCommand = Annotated[str | None, typer.Option(help="A command that readies each new worktree.")]
CopyIn = Annotated[
    list[str] | None, typer.Option(help="An untracked file to copy in, such as .env.")
]
Submodules = Annotated[bool | None, typer.Option(help="Whether to check submodules out.")]
Target = Annotated[
    str | None, typer.Option("--target-branch", help="The branch to start from and land on.")
]
FlowName = Annotated[str | None, typer.Option(help="The Flow to run.")]
RunnerName = Annotated[str | None, typer.Option(help="The runner that does the work.")]


@app.command()
def add(
    repository: Annotated[str, typer.Argument(help="A path or a git URL.")] = ".",
    name: Annotated[str | None, typer.Option(help="By default, the repository's.")] = None,
    test: Test = None,
    setup: SetupCommand = None,
    copy_in: CopyIn = None,
    submodules: Submodules = None,
    target: Target = None,
    runner: RunnerName = None,
    as_json: Json = False,
) -> None:
    """Register a repository."""
    choices = {"test": test, "setup": setup, "copy_in": copy_in, "submodules": submodules}
    project = _register(
        Client.connect(), repository, name, setup=choices, target_branch=target, runner=runner
    )
    show(as_json, project, _added(project))


@app.command("set")
def set_defaults(
    project: ProjectOption = None,
    test: Test = None,
    setup: SetupCommand = None,
    copy_in: CopyIn = None,
    submodules: Submodules = None,
    target: Target = None,
    flow: FlowName = None,
    runner: RunnerName = None,
    as_json: Json = False,
) -> None:
    """Change a project's defaults for later Runs. An empty value turns a set-up key off."""
    client = Client.connect()
    paths = copy_in and [path for path in copy_in if path]
    choices = {"test": test, "setup": setup, "copy_in": paths, "submodules": submodules}
    body = {"setup": choices, "target_branch": target, "flow": flow, "runner": runner}
    changed = client.send("PATCH", f"/projects/{project or project_here(client)}", json=body)
    show(as_json, changed, f"Saved the defaults of {changed['name']}.")


@app.command("list")
def list_projects(as_json: Json = False) -> None:
    """List the projects."""
    found = Client.connect().get("/projects")["items"]
    rows = (
        (p["id"][:8], p["name"], p["defaults"]["target_branch"], p["repository"]) for p in found
    )
    show_list(as_json, found, rows, "No projects. Add one with `signoff project add`.")


def project_here(client: Client) -> str:
    """The project of the current repository, which is registered if need be."""
    if not (root := _root(".")):
        advice = (
            "This folder is not in a git repository. Go to one, or name a project with --project."
        )
        raise Invalid("not_a_repository", advice)
    for project in client.get("/projects")["items"]:
        if project["repository"] == root:
            return str(project["id"])
    progress(_added(project := _register(client, root, None)))
    return str(project["id"])


def _register(client: Client, repository: str, name: str | None, **defaults: Any) -> Any:
    if os.path.exists(repository) or ":" not in repository:
        repository = _root(repository) or os.path.abspath(repository)
    if not name:
        stem = Path(repository).name.removesuffix(".git")[:90] or "project"
        taken = {project["name"].casefold() for project in client.get("/projects")["items"]}
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        name = next(each for each in names if each.casefold() not in taken)
    return client.post("/projects", name=name, repository=repository, **defaults)


def _root(folder: str) -> str | None:
    found = subprocess.run(
        ["git", "-C", folder, "rev-parse", "--show-toplevel"], capture_output=True
    )
    return os.fsdecode(found.stdout).removesuffix("\n") or None


def _added(project: Any) -> str:
    branch = project["defaults"]["target_branch"]
    return f"Added the project {project['name']} ({project['id'][:8]}). Work lands on {branch}."
