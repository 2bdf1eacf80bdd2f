"""The librarian, in a terminal."""

import json
import time
from typing import Annotated

import typer

from domain.refusals import Gone, Refusal
from signoff import api
from signoff.cli.output import Json, is_interactive, progress, say, show
from signoff.cli.runs.follow import POLL_SECONDS
from signoff.client import Client, Reply

app = typer.Typer()
ProposalId = Annotated[str | None, typer.Option(metavar="PROPOSAL", help="A proposal's id.")]


@app.command()
def librarian(
    message: Annotated[str | None, typer.Argument(help="Omit it to show the conversation.")] = None,
    runner: Annotated[str | None, typer.Option(help="By default, the one used last.")] = None,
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
        show(as_json, client.delete("/librarian"), "Erased.")
    elif message:
        _converse(client, message, runner, as_json)
    else:
        found = client.get("/librarian", api.Conversation)
        turns = (f"> {turn.text}\n{_turn_text(turn)}" for turn in found.turns)
        show(as_json, found, "\n\n".join(turns) or "Say what you would like done.")
        while is_interactive() and not as_json:
            if not (text := typer.prompt("\nYou (nothing to leave)", "", show_default=False)):
                return
            try:
                _converse(client, text, runner, as_json)
            except Refusal as refusal:
                progress(refusal.advice)


def _converse(client: Client, text: str, runner: str | None, as_json: bool) -> None:
    id = client.post("/librarian/messages", api.Created, text=text, runner=runner).id
    progress("Saved. The librarian is working… `signoff librarian --stop` ends its turn.")
    while (turn := _turn(client, id)).state in ("queued", "working"):
        time.sleep(POLL_SECONDS)
    if problem := turn.problem:
        raise Refusal(problem.code, problem.message)
    if as_json or not is_interactive():
        return show(as_json, turn, _turn_text(turn))
    say("Stopped." if turn.state == "stopped" else turn.reply)
    for proposal in turn.proposals:
        say(_proposal_text(proposal))
        if typer.confirm("Do exactly this, in your name?", default=False):
            client.post(f"/librarian/proposals/{proposal.id}/confirm")
            say("Confirmed.")
    return None


def _turn(client: Client, id: str) -> Reply[api.Turn]:
    for turn in client.get("/librarian", api.Conversation).turns:
        if turn.id == id:
            return turn
    raise Gone("turn_ended", "The conversation was erased.")


def _turn_text(turn: Reply[api.Turn]) -> str:
    end = turn.problem.message if turn.problem else turn.reply or f"({turn.state})"
    return "\n".join([end, *map(_proposal_text, turn.proposals)])


def _proposal_text(proposal: Reply[api.Proposal]) -> str:
    """Formats a proposal. A value's further lines are marked, so none can pass for a field."""
    lines = [f"\nProposal {proposal.id} ({proposal.state}): {proposal.tool}"]
    for label, value in (*proposal.about.items(), *proposal.sends.items()):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        lines.append(f"  {label.capitalize()}: " + text.replace("\n", "\n    | "))
    return "\n".join(lines)
