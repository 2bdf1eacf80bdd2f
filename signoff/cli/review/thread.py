"""Review threads: comments on the lines of a Run's diff."""

from typing import Annotated

import typer

from signoff import api
from signoff.cli.options import RunId, command_group
from signoff.cli.output import Json, show
from signoff.cli.review.diff import Tree
from signoff.client import Client, Reply

app = command_group("thread", "Comments on the lines of a Run's diff.")
Number = Annotated[int, typer.Argument(help="As `signoff thread list` shows it.")]


@app.command("open")
def open_thread(
    run: RunId,
    path: str,
    line: int,
    text: str,
    old: Annotated[bool, typer.Option("--old", help="The line is on the old side.")] = False,
    tree: Tree = None,
    base: Annotated[str | None, typer.Option(help="What you compared that tree with.")] = None,
    as_json: Json = False,
) -> None:
    """Comment on a line."""
    side = "old" if old else "new"
    body = {"path": path, "line": line, "side": side, "text": text, "tree": tree, "base": base}
    created = Client.connect().post(f"/runs/{run}/threads", api.Created, **body)
    show(as_json, created, f"Opened thread {created.id}.")


@app.command("list")
def list_threads(
    run: RunId,
    only_open: Annotated[bool, typer.Option("--open", help="Hide resolved threads.")] = False,
    as_json: Json = False,
) -> None:
    """Print a Run's threads, and where each one's line is now."""
    threads = Client.connect().each(f"/runs/{run}/threads", api.ThreadView)
    items = [each for each in threads if not (only_open and each.resolved_by)]
    show(as_json, {"items": items, "next": None}, "\n\n".join(map(_format, items)) or "No threads.")


@app.command()
def reply(run: RunId, thread: Number, text: str, as_json: Json = False) -> None:
    """Add to a thread. That reopens a resolved one."""
    Client.connect().post(f"/runs/{run}/threads/{thread}/replies", text=text)
    show(as_json, {"id": str(thread)}, "Replied.")


@app.command()
def resolve(run: RunId, thread: Number, as_json: Json = False) -> None:
    """Close a thread, so that rework does not send it to the agent."""
    Client.connect().post(f"/runs/{run}/threads/{thread}/resolve")
    show(as_json, {"id": str(thread)}, "Resolved.")


@app.command()
def reopen(run: RunId, thread: Number, as_json: Json = False) -> None:
    """Open a resolved thread again."""
    Client.connect().post(f"/runs/{run}/threads/{thread}/reopen")
    show(as_json, {"id": str(thread)}, "Reopened.")


def _format(thread: Reply[api.ThreadView]) -> str:
    """Formats a thread. Comments are indented, so none can pass for another thread or author."""
    anchor = thread.anchor
    notes = [f"resolved by {thread.resolved_by}" if thread.resolved_by else "open"]
    notes += ["outdated"] * bool(thread.outdated) + ["old side"] * (anchor.side == "old")
    place = f"{thread.path}:{thread.line or anchor.line}"
    parts = [f"{thread.id}  {place}  ({', '.join(notes)})", f"  > {anchor.text}"]
    parts += [f"  {each.by}: {each.text}" for each in thread.comments]
    return "\n".join(each.replace("\n", "\n      ") for each in parts)
