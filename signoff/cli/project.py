import os
import re
import subprocess
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from domain.refusals import Invalid, Refusal
from schemas.display import without_colours
from signoff.cli import completion
from signoff.cli.choices import (
    Base,
    Bind,
    FlowName,
    Mode,
    ModeName,
    Promotion,
    RunBudget,
    RunnerName,
    Target,
    TaskBudget,
    chosen,
)
from signoff.cli.network import AllowHost, Network, RemoveHost, allowed_hosts, network_setting
from signoff.cli.output import (
    Json,
    is_interactive,
    listed,
    progress,
    read_secret,
    show,
    show_list,
    waiting,
)
from signoff.client import Client

app = typer.Typer(help="Repositories that Signoff works on.")
ProjectOption = Annotated[
    str | None,
    typer.Option(
        "--project",
        "-p",
        help="Name or id. By default, the repository here.",
        autocompletion=completion.projects,
    ),
]
Test = Annotated[str | None, typer.Option(help="The command that checks each Run.")]
SetupCommand = Annotated[str | None, typer.Option(help="A command that readies each new worktree.")]
CopyIn = Annotated[
    list[str] | None, typer.Option(help="An untracked file to copy in, such as .env.")
]
Submodules = Annotated[bool | None, typer.Option(help="Whether to check submodules out.")]


@app.command()
def add(
    repository: Annotated[str, typer.Argument(help="A path or a git URL.")] = ".",
    name: Annotated[str | None, typer.Option(help="By default, the repository's.")] = None,
    test: Test = None,
    setup: SetupCommand = None,
    copy_in: CopyIn = None,
    submodules: Submodules = None,
    allow_host: AllowHost = None,
    network: Network = None,
    target: Target = None,
    runner: RunnerName = None,
    trial: Annotated[
        bool, typer.Option("--try/--no-try", help="Recognise and try how it builds.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Register a repository, and find out how it is set up and tested."""
    choices = {"test": test, "setup": setup, "copy_in": copy_in, "submodules": submodules}
    defaults: dict[str, Any] = {"allow_hosts": allow_host or []}
    defaults |= {"target_branch": target, "runner": runner}
    defaults |= {"setup": choices | {"network": network_setting(network)}}
    project = _register(Client.connect(), repository, name, **defaults)
    if trial:
        _try(Client.connect(), project["id"])
    show(as_json, Client.connect().get(f"/projects/{project['id']}"), _added(project))


@app.command("try")
def try_project(project: ProjectOption = None, as_json: Json = False) -> None:
    """Recognise how a project builds, try that on its base commit, and keep it if it works."""
    client = Client.connect()
    trial = _try(client, project or project_here(client))
    if not trial["works"]:
        raise Invalid("trial_failed", "The project has no set-up and test commands that work.")
    show(as_json, trial, "It works.")


@app.command("set")
def set_defaults(
    project: ProjectOption = None,
    test: Test = None,
    setup: SetupCommand = None,
    copy_in: CopyIn = None,
    submodules: Submodules = None,
    allow_host: AllowHost = None,
    remove_host: RemoveHost = None,
    network: Network = None,
    base: Base = None,
    target: Target = None,
    flow: FlowName = None,
    runner: RunnerName = None,
    promotion: Promotion = None,
    mode: Mode = None,
    mode_limit: Annotated[ModeName | None, typer.Option(help="No Run goes beyond this.")] = None,
    allow_autopilot: Annotated[
        bool | None, typer.Option(help="Whether autopilot may approve and promote.")
    ] = None,
    second_person: Annotated[
        bool | None, typer.Option(help="Whether whoever launched or took over cannot approve.")
    ] = None,
    socket: Annotated[
        list[str] | None, typer.Option(help="One that checks may use. It leaves the sandbox.")
    ] = None,
    host_label: Annotated[
        list[str] | None, typer.Option(help="Work only on hosts with this. Repeatable.")
    ] = None,
    bind: Bind = None,
    run_budget: RunBudget = None,
    task_budget: TaskBudget = None,
    as_json: Json = False,
) -> None:
    """Change a project's defaults for later Runs. An empty value turns a set-up key off."""
    client = Client.connect()
    address = f"/projects/{project or project_here(client)}"
    current = network and client.get(address)["defaults"]["setup"]["network"]
    paths = copy_in and [path for path in copy_in if path]
    choices = {"test": test, "setup": setup, "copy_in": paths, "submodules": submodules}
    body = {"setup": choices | {"network": network_setting(network, current)}} | chosen(
        flow, runner, base, target, promotion, mode, bind, run_budget, task_budget
    )
    body |= {"mode_limit": mode_limit, "allow_autopilot": allow_autopilot}
    body["second_person"] = second_person
    body["host_labels"] = host_label and list(filter(None, host_label))
    body["sockets"] = socket and [os.path.abspath(path) for path in socket if path]
    body |= {"allow_hosts": allow_host or [], "remove_hosts": remove_host or []}
    changed = client.send("PATCH", address, json=body)
    if network == "closed" and changed["file_network"] == "open":
        progress("The repository's .signoff.yaml opens the network too. Change that to close it.")
    show(as_json, changed, f"Saved the defaults of {changed['name']}.")


@app.command()
def forge(
    address: Annotated[
        str | None, typer.Argument(help="The repository there. By default, its own remote.")
    ] = None,
    project: ProjectOption = None,
    kind: Annotated[
        Literal["github", "gitlab", "gitea"] | None, typer.Option(help="Forgejo is gitea.")
    ] = None,
    api: Annotated[str | None, typer.Option(help="The API's address, if it is unusual.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Forget it, and its token.")] = False,
    as_json: Json = False,
) -> None:
    """Connect a forge, for pull requests and CI. The token is asked for, or read from a pipe."""
    client = Client.connect()
    path = f"/projects/{project or project_here(client)}/forge"
    if remove:
        return show(as_json, client.send("DELETE", path), "The project has no forge now.")
    found = client.post(
        path, token=read_secret("the forge's token"), address=address, kind=kind, api=api
    )
    if found["warning"]:
        progress(found["warning"])
    hint = " Promote through it with `signoff project set --promotion pull_request`."
    hint *= found["defaults"]["promotion"] != "pull_request"
    return show(as_json, found, f"Connected to {found['forge']['url']}.{hint}")


@app.command("show")
def show_project(project: ProjectOption = None, as_json: Json = False) -> None:
    """Show a project's defaults, its set-up and test commands, its hosts and its Runs' limits."""
    client = Client.connect()
    found = client.get(f"/projects/{project or project_here(client)}")
    defaults = dict(found["defaults"])
    detected, chosen = defaults.pop("detected"), defaults.pop("setup")
    setup = detected | {key: value for key, value in chosen.items() if value is not None}
    del setup["network"], defaults["named_hosts"], defaults["hosts_tried"]
    facts = {"name": found["name"], "repository": found["repository"]} | setup | defaults
    show(as_json, found, listed(facts | allowed_hosts(found) | {"limits": found["limits"]}))


@app.command("list")
def list_projects(as_json: Json = False) -> None:
    """List the projects."""
    found = Client.connect().get("/projects")["items"]
    rows = (
        (p["id"][:8], p["name"], p["defaults"]["target_branch"], p["repository"]) for p in found
    )
    show_list(as_json, found, rows, "No projects. Add one with `signoff project add`.")


def known_project(client: Client) -> Any:
    """The repository here. On a teammate's machine, the one that it was cloned from."""
    root, projects = root_of("."), client.get("/projects")["items"]
    origin = "SIGNOFF_URL" in os.environ and _address(_git(".", "remote", "get-url", "origin"))
    here = [p for p in projects if p["repository"] == root]
    there = [
        p
        for p in projects
        if origin and origin in map(_address, (p["repository"], (p["forge"] or {}).get("url", "")))
    ]
    return next(iter(here or (there if len(there) == 1 else [])), None)


def _address(url: str) -> str:
    """The same for a repository's SSH and HTTPS addresses."""
    return re.sub(r"^\w+://|[^/]*@|(\.git)?/?$", "", url.strip()).replace(":", "/").casefold()


def _git(folder: str, *arguments: str) -> str:
    """Nothing, if it fails."""
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    return "" if done.returncode else os.fsdecode(done.stdout)


def project_here(client: Client, test: str | None = None) -> str:
    """The project of the current repository, which is registered if need be."""
    if not (root := root_of(".")):
        advice = (
            "This folder is not in a git repository. Go to one, or name a project with --project."
        )
        raise Invalid("not_a_repository", advice)
    if project := known_project(client):
        return str(project["id"])
    if not client.get("/me")["admin"]:
        advice = "This repository is none of your projects. Name one with --project."
        raise Invalid("project_not_found", advice)
    progress(_added(project := _register(client, root, None, setup={"test": test})))
    _try(client, project["id"])
    return str(project["id"])


def _try(client: Client, id: str) -> Any:
    try:
        with waiting("Finding its set-up and test commands, and trying them in the sandbox"):
            trial = client.post(f"/projects/{id}/trial")
    except Refusal as refusal:  # The project stands, and its first Run would say the same.
        progress(refusal.advice)
        return {"works": False}
    progress(f"Recognised: {', '.join(trial['toolchains']) or 'no toolchain'}.")
    for step in trial["steps"]:
        progress(f"  {step['name']}: {step['command']}  [exit {step['exit_code']}]")
        if step["exit_code"]:
            progress(without_colours(step["log"]))
    for note in trial["notes"]:
        progress(note)
    if not trial["works"]:
        has_new_hosts = any(each["decision"] == "allowed" for each in trial["traffic"])
        kept = "Only the hosts were kept." if has_new_hosts else "Nothing was kept."
        progress(f"{kept} Set commands with `signoff project set --setup … --test …`.")
    elif trial["steps"][-1]["exit_code"]:
        progress("The tests fail on the base commit. A Run passes its check only if it mends them.")
    return trial


def _register(client: Client, repository: str, name: str | None, **defaults: Any) -> Any:
    if os.path.exists(repository) or ":" not in repository:
        repository = root_of(repository) or os.path.abspath(repository)
    if not name:
        stem = Path(repository).name.removesuffix(".git")[:90] or "project"
        taken = {project["name"].casefold() for project in client.get("/projects")["items"]}
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        name = next(each for each in names if each.casefold() not in taken)
    body = defaults | {"name": name, "repository": repository}

    def send(*, trust_network: bool) -> Any:
        with waiting("Making Signoff's own copy of the repository"):
            return client.post("/projects", **body, trust_network=trust_network)

    try:
        project = send(trust_network=not is_interactive())
    except Refusal as refusal:
        if refusal.code != "network_not_trusted":
            raise
        progress(refusal.advice)
        typer.confirm("Trust it, and add the project?", abort=True)
        return send(trust_network=True)
    if project["warning"]:
        progress(project["warning"])
    return project


def root_of(folder: str) -> str | None:
    """For a linked worktree, the main one: they are one project."""
    asked = ("--path-format=absolute", "--show-toplevel", "--git-common-dir")
    if not (found := _git(folder, "rev-parse", *asked)):
        return None
    top, common = found.splitlines()[-2:]
    return common.removesuffix("/.git") if common.endswith("/.git") else top


def _added(project: Any) -> str:
    branch = project["defaults"]["target_branch"]
    return f"Added the project {project['name']} ({project['id'][:8]}). Work lands on {branch}."
