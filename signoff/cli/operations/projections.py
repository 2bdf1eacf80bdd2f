"""Rebuilding the read models."""

import time

from domain.refusals import Refusal
from signoff import api
from signoff.cli.options import command_group
from signoff.cli.output import Json, progress, show
from signoff.client import Client

app = command_group("projections", "The read models behind the pages.")
POLL_SECONDS = 0.3


@app.command()
def rebuild(as_json: Json = False) -> None:
    """Build the board, the inbox and the rest anew from the events. The pages keep working."""
    client, shown = Client.connect(), None
    found = client.post("/projections/rebuild", api.Rebuilding)
    while found.running:
        if (percent := 100 * found.position // found.total) != shown:
            progress(f"{(shown := percent):3}%  event {found.position:,} of {found.total:,}")
        time.sleep(POLL_SECONDS)
        found = client.get("/projections/rebuild", api.Rebuilding)
    if found.failure or not found.position:
        cause = found.failure or "The server was restarted."
        raise Refusal("rebuild_failed", f"{cause} The old read models stand.")
    show(as_json, found, f"Rebuilt up to event {found.position:,}.")
