"""Starting and stopping an installation, and showing its status."""

import signal
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from domain.refusals import Refusal
from signoff import api
from signoff.cli.output import Json, progress, show
from signoff.client import Client
from signoff.home import Home

if TYPE_CHECKING:
    from signoff.stack import Stack

app = typer.Typer()
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The port for pages and API.")]


@app.command()
def demo(port: Port = None, as_json: Json = False) -> None:
    """Start Signoff with a sample project and a scripted agent, and print a sign-in link."""
    from signoff.demo.setup import set_up_demo

    stack = local_stack()
    stack.up(port)
    with Client.local(Home.current()) as client:
        sample = set_up_demo(client, Home.current())
    text = f"A scripted agent is fixing a failing test in {sample}. Five requests await you."
    _announce(stack, as_json, f"{text}\nSignoff runs until `signoff down`.", repository=str(sample))


@app.command()
def up(
    port: Port = None,
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Return once it is ready.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Start whatever is not running, and a supervisor that restarts any process that dies."""
    stack = local_stack()
    stack.up(port)
    _announce(stack, as_json, "Signoff is ready." + ("" if detach else " Ctrl-C stops it."))
    if not detach:
        _stay_in_foreground(stack)


@app.command()
def down(as_json: Json = False) -> None:
    """Park the agents and stop every process. `signoff up` carries on from there."""
    stack = local_stack()
    stack.down()
    show(as_json, stack.status(), "Signoff has stopped.")


@app.command()
def restart(as_json: Json = False) -> None:
    """Restart only the server. Agents go on, unless Signoff has been upgraded."""
    stack = local_stack()
    stack.up(restart_server=True)
    show(as_json, stack.status(), "The server has restarted.")


@app.command()
def status(as_json: Json = False) -> None:
    """Show the address and each process. The command fails while a process is down."""
    stack = local_stack()
    problem = None
    try:
        stack.require_running()
    except Refusal as refusal:
        problem = refusal
    found, missing = stack.status(), stack.processes.missing()
    rows = {"home": found["home"], "url": found["url"] or "-"}
    rows |= {"public": found["public_url"]} if found["public_url"] else {}
    for name, pid in found["processes"].items():
        rows[name] = pid or ("not running" if name in missing else "outside")
    rows["supervisor"] = found["supervisor"] or "not running"
    found |= {"code": problem.code, "detail": problem.advice} if problem else {}
    show(as_json, found, "\n".join(f"{name:12}{value}" for name, value in rows.items()))
    if problem:
        sys.exit(f"signoff: {problem.advice}")


@app.command()
def signin(as_json: Json = False) -> None:
    """Print a one-time link that signs a browser in."""
    link = Client.connect().post("/signin-links", api.LinkView)
    show(as_json, link, link.url)


def local_stack() -> "Stack":
    from signoff.stack import Stack

    return Stack(Home.current(), progress)


def _announce(stack: "Stack", as_json: bool, text: str, **more: str) -> None:
    link = Client.local(Home.current()).post("/signin-links", api.LinkView).url
    show(as_json, stack.status() | {"signin": link} | more, f"{text}\nSign in: {link}")


def _stay_in_foreground(stack: "Stack") -> None:
    """Shows the supervisor's log until `signoff down`. Ctrl-C or SIGTERM stops everything."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        shown = stack.processes.supervisor.log
        while stack.processes.wanted.exists():
            stack.revive_supervisor()
            log = stack.processes.supervisor.log
            for line in log.removeprefix(shown).splitlines():
                progress(line)
            shown = log
            time.sleep(0.5)
        return
    progress("Stopping…")
    stack.down()
