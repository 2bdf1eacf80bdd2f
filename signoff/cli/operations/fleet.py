"""Running Signoff on several machines: servers, and the hosts that join them."""

from secrets import token_hex
from typing import Annotated, Any

import typer

from signoff import api
from signoff.cli.output import Json, progress, show, show_list
from signoff.client import Client, Reply
from signoff.home import Home

server_commands = typer.Typer()
app = typer.Typer(name="host")
Labels = Annotated[list[str] | None, typer.Option("--label", help="Repeatable. '' clears them.")]
Runners = Annotated[
    list[str] | None, typer.Option("--runner", help="Serve only this. Repeatable. '' serves all.")
]
Slots = Annotated[int | None, typer.Option(min=0, help="Jobs at once there. 0 is no limit.")]


@server_commands.command()
def server() -> None:
    """Run one of several servers in the foreground, on an outside PostgreSQL and NATS."""
    from signoff import server
    from signoff.stack import Stack

    with Stack(Home.current(), progress).standalone("server"):
        server.run(Home.current())


@server_commands.command("nats-config")
def nats_config(as_json: Json = False) -> None:
    """Print the accounts for your NATS nodes. The first time, it makes the servers' keys."""
    from runtime.nats_keys import Authority
    from signoff.server import Keys

    (home := Home.current()).create()
    Keys.of(home)
    config = Authority(home.key("nats", token_hex)).config
    show(as_json, {"config": config}, config)


@app.callback(invoke_without_command=True)
def host(
    context: typer.Context,
    token: Annotated[
        str | None, typer.Option(envvar="SIGNOFF_HOST_TOKEN", help="Needed the first time.")
    ] = None,
) -> None:
    """Work for the Signoff at SIGNOFF_URL, in the foreground. The subcommands manage hosts."""
    if context.invoked_subcommand:
        return
    from runtime.bus import Bus
    from signoff import host, joining
    from signoff.stack import Stack

    home = Home.current()
    membership, options = joining.join(home, token, progress)
    with Stack(home, progress).standalone("host"):
        host.run(home, Bus(membership.ledger, membership.name), options)


@app.command()
def add(
    name: str,
    label: Labels = None,
    runner: Runners = None,
    slots: Slots = None,
    as_json: Json = False,
) -> None:
    """Print the token with which a machine can join. That machine gets code and secrets."""
    added = Client.connect().post(
        "/hosts", api.HostToken, name=name, **_capacity(label, runner, slots)
    )
    how = f"SIGNOFF_URL=https://… SIGNOFF_HOST_TOKEN={added.token} signoff host"
    show(as_json, added, f"Within a day, run this on {name}:\n{how}")


@app.command("list")
def list_hosts(as_json: Json = False) -> None:
    """List the hosts, and what each has to do."""
    found = Client.connect().first_page("/hosts", api.HostView)
    show_list(as_json, found, map(_row, found), "No hosts. Add one with `signoff host add NAME`.")


@app.command("set")
def change(
    name: str,
    label: Labels = None,
    runner: Runners = None,
    slots: Slots = None,
    as_json: Json = False,
) -> None:
    """Change which Runs a host takes from now on."""
    _change(name, as_json, f"Changed {name}.", **_capacity(label, runner, slots))


@app.command()
def drain(name: str, as_json: Json = False) -> None:
    """Give a host no new Runs. Its current Runs continue."""
    _change(name, as_json, f"{name} takes no new Runs. See `signoff host list`.", draining=True)


@app.command()
def resume(name: str, as_json: Json = False) -> None:
    """Give a drained host Runs again."""
    _change(name, as_json, f"{name} takes Runs again.", draining=False)


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Remove a host permanently. Its Runs fail, so drain it first."""
    show(as_json, Client.connect().delete(f"/hosts/{name}"), f"Removed {name}.")


def _change(name: str, as_json: bool, text: str, **changes: object) -> None:
    show(as_json, Client.connect().patch(f"/hosts/{name}", **changes), text)


def _capacity(
    labels: list[str] | None, runners: list[str] | None, slots: int | None
) -> dict[str, Any]:
    lists = {"labels": labels, "runners": runners}
    return {"slots": slots} | {k: v and list(filter(None, v)) for k, v in lists.items()}


def _row(host: Reply[api.HostView]) -> tuple[str, ...]:
    jobs = f"{host.jobs} of {host.slots}" if host.slots else host.jobs
    serves = ", ".join(host.runners) or "any runner"
    work = f"{jobs} jobs, {host.runs} Runs"
    return host.name, host.state, work, serves, ", ".join(host.labels)
