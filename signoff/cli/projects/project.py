"""Projects: registering a repository, its defaults, and finding the project of this folder."""

import os
import re
import subprocess
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from domain.refusals import Invalid, Refusal
from schemas.display import without_colours
from signoff import api
from signoff.cli import options, output
from signoff.cli.options import ModeName, ProjectOption, command_group
from signoff.cli.output import Json, listed, progress, show, show_list
from signoff.cli.projects import hosts
from signoff.client import Client, Reply

app = command_group("project", "Repositories that Signoff works on.")
Project = Reply[api.ProjectView]
SetupCommand = Annotated[str | None, typer.Option(help="A command that readies each new worktree.")]
CopyIn = Annotated[
    list[str] | None, typer.Option(help="An untracked file to copy in, such as .env.")
]
Submodules = Annotated[bool | None, typer.Option(help="Whether to check submodules out.")]


@app.command()
def add(
    repository: Annotated[str, typer.Argument(help="A path or a git URL.")] = ".",
    name: Annotated[str | None, typer.Option(help="By default, the repository's.")] = None,
    test: options.Test = None,
    setup: SetupCommand = None,
    copy_in: CopyIn = None,
    submodules: Submodules = None,
    allow_host: hosts.AllowHost = None,
    network: hosts.Network = None,
    target: options.Target = None,
    runner: options.RunnerName = None,
    trial: Annotated[
        bool, typer.Option("--try/--no-try", help="Recognise and try how it builds.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Register a repository, and find out how it is set up and tested."""
    choices = {"test": test, "setup": setup, "copy_in": copy_in, "submodules": submodules}
    defaults: dict[str, Any] = {"allow_hosts": allow_host or []}
    defaults |= {"target_branch": target, "runner": runner}
    defaults |= {"setup": choices | {"network": hosts.network_setting(network)}}
    client = Client.connect()
    project = _register(client, repository, name, **defaults)
    if trial:
        _run_trial(client, project.id)
    show(as_json, client.get(f"/projects/{project.id}", api.ProjectView), _added(project))


@app.command("try")
def try_project(project: ProjectOption = None, as_json: Json = False) -> None:
    """Recognise how a project builds, try that on its base commit, and keep it if it works."""
    client = Client.connect()
    trial = _run_trial(client, project or project_here(client))
    if not (trial and trial.works):
        raise Invalid("trial_failed", "The project has no set-up and test commands that work.")
    show(as_json, trial, "It works.")


@app.command("set")
@options.with_run_choices
def set_defaults(
    project: ProjectOption = None,
    test: options.Test = None,
    setup: SetupCommand = None,
    copy_in: CopyIn = None,
    submodules: Submodules = None,
    allow_host: hosts.AllowHost = None,
    remove_host: hosts.RemoveHost = None,
    network: hosts.Network = None,
    *,
    choices: options.Choices,
    mode_limit: Annotated[ModeName | None, typer.Option(help="No Run goes beyond this.")] = None,
    allow_autopilot: Annotated[
        bool | None, typer.Option(help="Whether autopilot may approve and promote.")
    ] = None,
    second_person: Annotated[
        bool | None, typer.Option(help="Whether whoever launched or took over cannot approve.")
    ] = None,
    socket: Annotated[
        list[str] | None, typer.Option(help="A socket outside the sandbox, for checks.")
    ] = None,
    host_label: Annotated[
        list[str] | None, typer.Option(help="Use only hosts with this label. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a project's defaults for later Runs. An empty value turns a set-up key off."""
    client = Client.connect()
    project = project or project_here(client)
    current = network and client.get(f"/projects/{project}", api.ProjectView).defaults.setup.network
    paths = copy_in and [path for path in copy_in if path]
    steps = {"test": test, "setup": setup, "copy_in": paths, "submodules": submodules}
    body = choices | {"setup": steps | {"network": hosts.network_setting(network, current)}}
    body |= {"mode_limit": mode_limit, "allow_autopilot": allow_autopilot}
    body["second_person"] = second_person
    body["host_labels"] = host_label and list(filter(None, host_label))
    body["sockets"] = socket and [os.path.abspath(path) for path in socket if path]
    body |= {"allow_hosts": allow_host or [], "remove_hosts": remove_host or []}
    changed = client.send("PATCH", f"/projects/{project}", api.ProjectView, json=body)
    if network == "closed" and changed.file_network == "open":
        progress("The repository's .signoff.yaml opens the network too. Change that to close it.")
    show(as_json, changed, f"Saved the defaults of {changed.name}.")


@app.command()
def forge(
    address: Annotated[
        str | None, typer.Argument(help="The repository there. By default, its own remote.")
    ] = None,
    project: ProjectOption = None,
    kind: Annotated[
        Literal["github", "gitlab", "gitea"] | None, typer.Option(help="Forgejo is gitea.")
    ] = None,
    api_url: Annotated[str | None, typer.Option("--api", help="Its API, if not the usual.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Forget it, and its token.")] = False,
    as_json: Json = False,
) -> None:
    """Connect a forge, for pull requests and CI. The token is asked for, or read from a pipe."""
    client = Client.connect()
    project = project or project_here(client)
    if remove:
        reply = client.delete(f"/projects/{project}/forge")
        return show(as_json, reply, "The project has no forge now.")
    body = {"token": output.read_secret("the forge's token"), "address": address, "kind": kind}
    found = client.post(f"/projects/{project}/forge", api.ProjectView, **body, api=api_url)
    assert found.forge
    if found.warning:
        progress(found.warning)
    hint = " Promote through it with `signoff project set --promotion pull_request`."
    hint *= found.defaults.promotion != "pull_request"
    return show(as_json, found, f"Connected to {found.forge.url}.{hint}")


@app.command("show")
def show_project(project: ProjectOption = None, as_json: Json = False) -> None:
    """Show a project's defaults, its set-up and test commands, its hosts and its Runs' limits."""
    client = Client.connect()
    found = client.get(f"/projects/{project or project_here(client)}", api.ProjectView)
    own = {key: value for key, value in found.defaults.setup.items() if value is not None}
    facts = {"name": found.name, "repository": found.repository, **found.defaults.detected}
    hidden = ("detected", "setup", "named_hosts", "hosts_tried")
    facts |= own | {key: value for key, value in found.defaults.items() if key not in hidden}
    del facts["network"]
    show(as_json, found, listed(facts | hosts.allowed_hosts(found) | {"limits": found.limits}))


@app.command("list")
def list_projects(as_json: Json = False) -> None:
    """List the projects."""
    found = Client.connect().first_page("/projects", api.ProjectView)
    rows = ((p.id[:8], p.name, p.defaults.target_branch, p.repository) for p in found)
    show_list(as_json, found, rows, "No projects. Add one with `signoff project add`.")


def known_project(client: Client) -> Project | None:
    """Returns the project of this folder's repository, or of the one that it was cloned from."""
    root, projects = root_of("."), client.first_page("/projects", api.ProjectView)
    origin = "SIGNOFF_URL" in os.environ and _address(_git(".", "remote", "get-url", "origin"))
    here = [p for p in projects if p.repository == root]
    there = [p for p in projects if origin and origin in map(_address, _remotes(p))]
    return next(iter(here or (there if len(there) == 1 else [])), None)


def _remotes(project: Project) -> list[str]:
    return [project.repository, project.forge.url] if project.forge else [project.repository]


def _address(url: str) -> str:
    """Normalises a git URL, so that a repository's SSH and HTTPS addresses compare equal."""
    return re.sub(r"^\w+://|[^/]*@|(\.git)?/?$", "", url.strip()).replace(":", "/").casefold()


def _git(folder: str, *arguments: str) -> str:
    """Runs git and returns its output, which is empty if git fails."""
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    return "" if done.returncode else os.fsdecode(done.stdout)


def project_here(client: Client, test: str | None = None) -> str:
    """Returns the id of this folder's project. An unknown repository is registered first."""
    if not (root := root_of(".")):
        advice = "Go to one, or name a project with --project."
        raise Invalid("not_a_repository", f"This folder is not in a git repository. {advice}")
    if project := known_project(client):
        return project.id
    if not client.get("/me", api.Me).admin:
        advice = "This repository is none of your projects. Name one with --project."
        raise Invalid("project_not_found", advice)
    progress(_added(project := _register(client, root, None, setup={"test": test})))
    _run_trial(client, project.id)
    return project.id


def _run_trial(client: Client, id: str) -> Reply[api.TrialView] | None:
    """Runs the project's trial and prints how it went. Returns None if the trial is refused."""
    try:
        with output.waiting("Finding its set-up and test commands, and trying them in the sandbox"):
            trial = client.post(f"/projects/{id}/trial", api.TrialView)
    except Refusal as refusal:  # The project stays. Its first Run would report the same.
        progress(refusal.advice)
        return None
    progress(f"Recognised: {', '.join(trial.toolchains) or 'no toolchain'}.")
    for step in trial.steps:
        progress(f"  {step.name}: {step.command}  [exit {step.exit_code}]")
        if step.exit_code:
            progress(without_colours(step.log))
    for note in trial.notes:
        progress(note)
    if not trial.works:
        has_new_hosts = any(each.decision == "allowed" for each in trial.traffic)
        kept = "Only the hosts were kept." if has_new_hosts else "Nothing was kept."
        progress(f"{kept} Set commands with `signoff project set --setup … --test …`.")
    elif trial.steps[-1].exit_code:
        progress("The tests fail on the base commit. A Run passes its check only if it mends them.")
    return trial


def _register(client: Client, repository: str, name: str | None, **defaults: Any) -> Project:
    if os.path.exists(repository) or ":" not in repository:
        repository = root_of(repository) or os.path.abspath(repository)
    if not name:
        stem = Path(repository).name.removesuffix(".git")[:90] or "project"
        taken = {each.name.casefold() for each in client.first_page("/projects", api.ProjectView)}
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        name = next(each for each in names if each.casefold() not in taken)
    body = defaults | {"name": name, "repository": repository}

    def send(*, trust_network: bool) -> Project:
        with output.waiting("Making Signoff's own copy of the repository"):
            return client.post("/projects", api.ProjectView, **body, trust_network=trust_network)

    try:
        project = send(trust_network=not output.is_interactive())
    except Refusal as refusal:
        if refusal.code != "network_not_trusted":
            raise
        progress(refusal.advice)
        typer.confirm("Trust it, and add the project?", abort=True)
        return send(trust_network=True)
    if project.warning:
        progress(project.warning)
    return project


def root_of(folder: str) -> str | None:
    """Returns the root of a folder's repository. For a linked worktree, that is the main one."""
    asked = ("--path-format=absolute", "--show-toplevel", "--git-common-dir")
    if not (found := _git(folder, "rev-parse", *asked)):
        return None
    top, common = found.splitlines()[-2:]
    return common.removesuffix("/.git") if common.endswith("/.git") else top


def _added(project: Project) -> str:
    branch = project.defaults.target_branch
    return f"Added the project {project.name} ({project.id[:8]}). Work lands on {branch}."
