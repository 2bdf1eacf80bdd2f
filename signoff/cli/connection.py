"""A project's secrets."""

from typing import Annotated

import typer

from signoff.cli.output import Json, read_secret, show, show_list
from signoff.cli.project import ProjectOption, project_here
from signoff.client import Client

app = typer.Typer(help="Connections: the secrets that a project keeps.")
USES = ("agents", "setup", "checks")


@app.command("set")
def set_secret(
    name: str,
    project: ProjectOption = None,
    agents: Annotated[
        bool, typer.Option("--agents", help="An agent that asks for it gets it.")
    ] = False,
    setup: Annotated[bool, typer.Option("--setup", help="The set-up command gets it.")] = False,
    checks: Annotated[bool, typer.Option("--checks", help="Checks get it.")] = False,
    purpose: str = "",
    keep: Annotated[bool, typer.Option("--keep", help="Change only who gets it.")] = False,
    as_json: Json = False,
) -> None:
    """Store a secret, by default for agents. Its value is asked for, or read from a pipe."""
    client = Client.connect()
    path = f"/projects/{project or project_here(client)}/secrets"
    uses = {"for_agents": agents or not (setup or checks), "for_setup": setup, "for_checks": checks}
    client.post(path, name=name, value=None if keep else read_secret(name), purpose=purpose, **uses)
    show(as_json, {"name": name} | uses, f"Stored {name}.")


@app.command("list")
def list_secrets(project: ProjectOption = None, as_json: Json = False) -> None:
    """List a project's secrets, without their values."""
    client = Client.connect()
    found = client.get(f"/projects/{project or project_here(client)}")["secrets"]
    rows = ((s["name"], ", ".join(u for u in USES if s[f"for_{u}"]), s["purpose"]) for s in found)
    show_list(as_json, found, rows, "No secrets.")


@app.command()
def revoke(name: str, project: ProjectOption = None, as_json: Json = False) -> None:
    """Give a secret to no further agent or command."""
    client = Client.connect()
    path = f"/projects/{project or project_here(client)}/secrets/{name}"
    show(as_json, client.send("DELETE", path), f"Revoked {name}.")
