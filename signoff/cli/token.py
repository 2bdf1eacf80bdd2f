from typing import Annotated

import typer

from signoff.cli.output import Json, show, show_list
from signoff.client import Client

app = typer.Typer(help="Tokens for the API.")


@app.command()
def create(name: str, as_json: Json = False) -> None:
    """Print a new token, once. It acts as you, and may answer requests."""
    token = Client.connect().post("/tokens", name=name)
    show(as_json, token, token["token"])


@app.command("list")
def list_tokens(as_json: Json = False) -> None:
    """List your tokens."""
    tokens = Client.connect().get("/tokens")["items"]
    show_list(as_json, tokens, ((each["id"], each["name"]) for each in tokens), "No tokens.")


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(help="From `token list`.")], as_json: Json = False
) -> None:
    """End a token at once."""
    show(as_json, Client.connect().send("DELETE", f"/tokens/{id}"), "Revoked.")
