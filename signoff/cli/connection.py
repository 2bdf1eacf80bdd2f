"""A project's secrets."""

from collections.abc import Mapping
from typing import Annotated

import typer

from signoff.cli.output import Json, progress, read_secret, show, show_list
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
    purpose: str | None = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the value as it is.")] = False,
    as_json: Json = False,
) -> None:
    """Store a secret. Its value is asked for, or read from a pipe.

    Unless you say who gets it, a known secret goes to the same as before, and a new one to agents.
    """
    client = Client.connect()
    path = f"/projects/{project or project_here(client)}"
    uses = {"for_agents": agents, "for_setup": setup, "for_checks": checks}
    chosen = uses if any(uses.values()) else {"agents_if_new": True}
    value = None if keep else read_secret(name)
    reply = client.post(f"{path}/secrets", name=name, value=value, purpose=purpose, **chosen)
    if warning := reply.get("warning"):
        progress(warning)
    stored = next(each for each in client.get(path)["secrets"] if each["name"] == name)
    text = f"Stored {name}, for {_uses(stored) or 'nobody'}."
    show(as_json, stored | {"warning": warning}, text)


@app.command("list")
def list_secrets(project: ProjectOption = None, as_json: Json = False) -> None:
    """List a project's secrets, without their values."""
    client = Client.connect()
    found = client.get(f"/projects/{project or project_here(client)}")["secrets"]
    rows = ((each["name"], _uses(each), each["purpose"]) for each in found)
    show_list(as_json, found, rows, "No secrets.")


@app.command()
def revoke(name: str, project: ProjectOption = None, as_json: Json = False) -> None:
    """Give a secret to no further agent or command."""
    client = Client.connect()
    path = f"/projects/{project or project_here(client)}/secrets/{name}"
    show(as_json, client.send("DELETE", path), f"Revoked {name}.")


def _uses(secret: Mapping[str, object]) -> str:
    return ", ".join(use for use in USES if secret[f"for_{use}"])
