"""The `signoff` command. Heavy imports wait inside the commands that need them."""

import io
import json
import sys
from typing import Annotated

import typer

from domain.refusals import Refusal
from schemas.display import visible
from signoff.cli import (
    ask_agent,
    audit,
    backup,
    connection,
    doctor,
    evidence,
    fleet,
    flow,
    librarian,
    mcp,
    notification,
    people,
    policy,
    project,
    projections,
    promotion,
    request,
    review,
    run,
    runner,
    service,
    takeover,
    task,
    thread,
    token,
)
from signoff.cli.help import Explained

app = typer.Typer(
    cls=Explained,
    help="Run coding agents on your repositories, and sign off what they do.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for commands in (service, doctor, run, request, review, ask_agent, takeover, promotion, evidence):
    app.add_typer(commands.app)
app.add_typer(policy.of_runs)
app.add_typer(fleet.of_servers)
app.add_typer(fleet.app, name="host")
for commands in (backup, librarian, mcp):
    app.add_typer(commands.app)
for name, group in {
    "project": project,
    "runner": runner,
    "flow": flow,
    "task": task,
    "thread": thread,
    "token": token,
    "audit": audit,
    "projections": projections,
    "people": people,
    "notify": notification,
    "policy": policy,
    "secret": connection,
}.items():
    app.add_typer(group.app, name=name, no_args_is_help=True)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"signoff {version('signoff')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _narrow_to(word: str) -> None:
    """Typer builds every command before it runs one, which takes longer than most of them do."""
    for group in app.registered_groups:
        own = group.typer_instance.registered_commands if group.typer_instance else []
        names = [each.name or getattr(each.callback, "__name__", "") for each in own]
        if word in ([group.name] if isinstance(group.name, str) else names):
            app.registered_groups = [group]


def main() -> None:
    _narrow_to("".join(sys.argv[1:2]))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app()
        except OSError as error:
            raise Refusal("system_error", f"{error.strerror}: {error.filename or ''}") from error
    except Refusal as refusal:
        if "--json" in sys.argv:
            print(json.dumps({"code": refusal.code, "detail": refusal.advice} | refusal.facts))
        sys.exit(f"signoff: {visible(refusal.advice)}")
