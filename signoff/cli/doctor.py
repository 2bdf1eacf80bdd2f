"""`signoff doctor`."""

import re
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

import typer

from domain.refusals import Refusal
from signoff.cli.output import Json, show
from signoff.cli.service import local_stack
from signoff.client import Client
from signoff.home import Home

app = typer.Typer()
GIT_MIN = (2, 38)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check the services, the sandbox, git and each runner, and say how to mend them."""
    results = []
    for name, check in _checks():
        try:
            check()
            results.append({"name": name, "ok": True, "advice": ""})
        except Refusal as refusal:
            results.append({"name": name, "ok": False, "advice": refusal.advice})
    lines = (
        f"{'ok ' if each['ok'] else 'BAD'}  {each['name']}  {each['advice']}".rstrip()
        for each in results
    )
    show(as_json, {"items": results, "next": None}, "\n".join(lines))
    if not all(each["ok"] for each in results):
        raise typer.Exit(1)


def _checks() -> Iterator[tuple[str, Callable[[], object]]]:
    yield "git", _git
    yield "services", _services
    try:
        client = Client.connect()
        runners = client.get("/runners")["items"]
    except Refusal:
        runners = []
    if not runners or any(runner["config"]["sandbox"] for runner in runners):
        yield "sandbox", _sandbox
    for runner in runners:
        yield f"runner {runner['name']}", partial(client.post, f"/runners/{runner['name']}/check")


def _git() -> None:
    said = subprocess.getoutput("git --version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < GIT_MIN or not said.startswith("git"):
        raise Refusal("git_too_old", f"Install git 2.38 or later. Found: {said}")


def _services() -> None:
    (stack := local_stack()).require_running()
    if stack.processes.alone():
        return
    if not stack.processes.supervisor.pid:
        raise Refusal("not_running", "Nothing restarts a part that dies. Run `signoff up`.")
    health = Client.connect().get("/health")
    if not (health["host"] and health["caught_up"]):
        advice = f"The server does not hear the host, or NATS. See {Home.current().path}/logs."
        raise Refusal("not_connected", advice)


def _sandbox() -> None:
    import asyncio

    from signoff.cli.runner import local_places

    asyncio.run(local_places().sandbox.check())
