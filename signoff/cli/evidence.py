"""A Run's evidence in a terminal."""

import sys
from typing import Annotated

import typer

from signoff.cli.choices import RunId
from signoff.cli.output import Json, listed, say, show, show_list
from signoff.client import Client

app = typer.Typer()


@app.command()
def evidence(
    run: RunId,
    id: Annotated[int | None, typer.Argument(help="Print this one's body.")] = None,
    as_json: Json = False,
) -> None:
    """List what a Run has made, on which tree, and what blocks its promotion."""
    client = Client.connect()
    if id is not None:
        body = client.fetch(f"/runs/{run}/evidence/{id}")
        if as_json or sys.stdout.isatty():
            return show(
                as_json, {"body": body.decode(errors="replace")}, body.decode(errors="replace")
            )
        sys.stdout.buffer.write(body)
        return None
    found = client.get(f"/runs/{run}")
    rows = (
        (
            e["id"],
            f"{e['node']} #{e['attempt']}",
            e["name"] or e["type"],
            e["outcome"],
            e["source"],
            e["tree"][:7],
            e["state"],
            e["reason"] or "",
        )
        for e in found["evidence"]
    )
    show_list(as_json, found["evidence"], rows, "No evidence yet.")
    for blocker in [] if as_json or found["status"] == "done" else found["blockers"]:
        say(f"Blocked: {blocker['message']}")
    return None


@app.command()
def attempts(
    run: RunId, node: Annotated[str | None, typer.Argument()] = None, as_json: Json = False
) -> None:
    """List a Run's attempts. For one node, print the prompts that were sent too."""
    found = Client.connect().get(f"/runs/{run}/attempts", node=node)["items"]
    rows = (
        (
            f"{a['node']} #{a['number']}",
            a["outcome"] or "open",
            a["tree_before"][:7],
            (a["tree_after"] or "")[:7],
        )
        for a in found
    )
    show_list(as_json, found, rows, "No attempts yet.")
    for attempt in [] if as_json else found:
        for number, prompt in enumerate(attempt["prompts"], 1):
            say(f"\nAttempt {attempt['number']}, prompt {number}:\n{prompt}")


@app.command()
def pinned(run: RunId, as_json: Json = False) -> None:
    """Show what a Run took with it at its launch: its runners, set-up, budgets and Flow."""
    found = Client.connect().get(f"/runs/{run}/pinned")
    runners = ", ".join(dict.fromkeys(each["name"] for each in found["runners"].values()))
    facts = {name: found[name] for name in ("flow", "revision", "budgets")} | {"runners": runners}
    show(as_json, found, f"{listed(facts | found['setup'])}\n\n{found['source']}")


@app.command()
def report(
    run: RunId,
    gate: str,
    commit: Annotated[str, typer.Option(help="The commit that was checked.")],
    passed: Annotated[bool, typer.Option("--pass/--fail")],
    summary: str = "",
    as_json: Json = False,
) -> None:
    """Give an external_check gate its result."""
    found = Client.connect().post(
        f"/runs/{run}/reports", gate=gate, commit=commit, passed=passed, summary=summary
    )
    show(as_json, found, "Reported.")
