"""Loads the MCP server at its first use, in a thread, so that nothing else waits for it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from importlib import import_module

import httpx2

from schemas.assistant import Tool


async def exchange(
    perform: Callable[[Tool], Awaitable[str]], body: bytes, headers: Mapping[str, str]
) -> httpx2.Response:
    await asyncio.to_thread(import_module, "web.assistant.server")
    from web.assistant import server

    return await server.exchange(perform, body, headers)
