"""A Run's diff in a terminal."""

import typer

from signoff.cli.choices import RunId
from signoff.cli.output import Json, say, show
from signoff.client import Client

app = typer.Typer()


@app.command()
def diff(run: RunId, as_json: Json = False) -> None:
    """Print what a Run has changed, as of its last finished attempt."""
    client = Client.connect()
    return show(True, client.get(f"/runs/{run}/diff"), "") if as_json else print_diff(client, run)


def print_diff(client: Client, id: str) -> None:
    offset = 0
    while files := client.get(f"/runs/{id}/diff", offset=offset)["files"]:
        offset += len(files)
        for file in files:
            whole = (
                file
                if file["patch"]
                else client.get(f"/runs/{id}/diff", path=file["path"])["files"][0]
            )
            say_patch(whole["patch"] or f"{file['path']}: too large to show")


def say_patch(patch: str) -> None:
    for line in patch.removesuffix("\n").split("\n"):
        say(line, colour={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
