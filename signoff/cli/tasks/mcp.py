"""The MCP server, for an assistant that starts it as a program."""

import os

import typer

from domain.refusals import Invalid
from signoff.client import Client

app = typer.Typer()


@app.command()
def mcp() -> None:
    """Serve MCP on standard input and output, with the rights of SIGNOFF_TOKEN."""
    if not os.environ.get("SIGNOFF_TOKEN"):  # The home's own has every scope, and no name.
        advice = "Set SIGNOFF_TOKEN to one from `signoff token create NAME --scope read,write`."
        raise Invalid("token_needed", f"An assistant needs a token of its own. {advice}")
    import asyncio

    from web.assistant.api import Api
    from web.assistant.server import serve_stdio

    asyncio.run(serve_stdio(Api(Client.connect().asynchronous()).perform))
