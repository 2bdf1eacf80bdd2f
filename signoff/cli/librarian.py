"""The librarian, in a terminal."""

import json
import time
from typing import Annotated, Any

import typer

from domain.refusals import Gone, Refusal
from signoff.cli.follow import POLL_SECONDS
from signoff.cli.output import Json, is_interactive, progress, say, show
from signoff.client import Client

app = typer.Typer()
ProposalId = Annotated[str | None, typer.Option(metavar="PROPOSAL", help="A proposal's id.")]


@app.command()
def librarian(
    message: Annotated[str | None, typer.Argument(help="With none, show the conversation.")] = None,
    runner: Annotated[str | None, typer.Option(help="By default, the last one.")] = None,
    confirm: ProposalId = None,
    dismiss: ProposalId = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the turn under way.")] = False,
    erase: Annotated[bool, typer.Option("--erase", help="Erase the conversation.")] = False,
    as_json: Json = False,
) -> None:
    """Talk to your librarian. It drafts tasks, and changes nothing until you confirm."""
    client = Client.connect()
    if confirm:
        show(as_json, client.post(f"/librarian/proposals/{confirm}/confirm"), "Confirmed.")
    elif dismiss:
        show(as_json, client.post(f"/librarian/proposals/{dismiss}/dismiss"), "Dismissed.")
    elif stop:
        show(as_json, client.post("/librarian/stop"), "Stopped.")
    elif erase:
        show(as_json, client.send("DELETE", "/librarian"), "Erased.")
    elif message:
        _converse(client, message, runner, as_json)
    else:
        found = client.get("/librarian")
        told = (f"> {turn['text']}\n{_told(turn)}" for turn in found["turns"])
        show(as_json, found, "\n\n".join(told) or "Say what you would like done.")
        while is_interactive() and not as_json:
            if not (text := typer.prompt("\nYou (nothing to leave)", "", show_default=False)):
                return
            try:
                _converse(client, text, runner, as_json)
            except Refusal as refusal:
                progress(refusal.advice)


def _converse(client: Client, text: str, runner: str | None, as_json: bool) -> None:
    id = client.post("/librarian/messages", text=text, runner=runner)["id"]
    progress("Saved. The librarian is working… `signoff librarian --stop` ends its turn.")
    while (turn := _turn(client, id))["state"] in ("queued", "working"):
        time.sleep(POLL_SECONDS)
    if problem := turn["problem"]:
        raise Refusal(problem["code"], problem["message"])
    if as_json or not is_interactive():
        return show(as_json, turn, _told(turn))
    say("Stopped." if turn["state"] == "stopped" else turn["reply"])
    for proposal in turn["proposals"]:
        say(_proposed(proposal))
        if typer.confirm("Do exactly this, in your name?", default=False):
            client.post(f"/librarian/proposals/{proposal['id']}/confirm")
            say("Confirmed.")
    return None


def _turn(client: Client, id: str) -> Any:
    for turn in client.get("/librarian")["turns"]:
        if turn["id"] == id:
            return turn
    raise Gone("turn_ended", "The conversation was erased.")


def _told(turn: Any) -> str:
    end = turn["problem"]["message"] if turn["problem"] else turn["reply"] or f"({turn['state']})"
    return "\n".join([end, *map(_proposed, turn["proposals"])])


def _proposed(proposal: Any) -> str:
    """Further lines of a value are marked, so that none can pass for a field."""
    lines = [f"\nProposal {proposal['id']} ({proposal['state']}): {proposal['tool']}"]
    for label, value in (*proposal["about"].items(), *proposal["sends"].items()):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"  {label.capitalize()}: " + text.replace("\n", "\n    | "))
    return "\n".join(lines)
