"""Backing up and restoring. Both run on the installation's own machine."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from signoff.cli.output import Json, progress, show
from signoff.home import Home

app = typer.Typer()


@app.command()
def backup(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="The file to write.")
    ] = None,
    keys: Annotated[
        bool, typer.Option("--keys", help="Include keys, secrets, sign-ins and ignored files.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the whole installation to one file, while it goes on running."""
    from signoff.backup import back_up

    path = output or Path(f"signoff-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.zip")
    taken = back_up(Home.current(), path.absolute(), progress, keys=keys)
    for run, why in taken.not_captured.items():
        progress(f"Run {run[:8]} is saved only as of its last snapshot. {why}")
    holds = "It holds every secret: guard it." if keys else "Keys and secrets are left out."
    if names := "; ".join(taken.holds_secrets):
        holds = f"It holds these secrets, because the history or the repository does: {names}. "
        holds += "Guard it, and replace them where they were issued."
    text = f"Wrote {taken.file} ({taken.bytes / 2**20:.1f} MiB). {holds}"
    show(as_json, taken.model_dump(mode="json"), text)


@app.command()
def restore(file: Path, as_json: Json = False) -> None:
    """Fill an empty home from a backup."""
    from signoff.restore import restore

    done = restore(Home.current(), file, progress)
    lines = [f"Restored the backup of {done.backed_up_at:%Y-%m-%d %H:%M} UTC into {done.home}."]
    lines += [f"Run {id[:8]} was under way, and waits for you." for id in done.cut_off]
    lines += ["All tokens and sessions have ended. Passwords still work."]
    lines += [] if done.keys else ["The backup had no keys, so Signoff signs with a new key."]
    lines += [f"Enter again {each.what}: {each.fix}" for each in done.missing]
    if done.may_hold_secrets:
        lines += ["A backup from 0.1.0 holds any secret that an agent wrote into a file. Guard it."]
    lines += ["Stop the original if it still runs, and then run `signoff up`."]
    show(as_json, done.model_dump(mode="json"), "\n".join(lines))
