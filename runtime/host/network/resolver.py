"""Looks up host names for one job, on threads of its own, so a slow name delays no other job."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address

from cachetools import TTLCache

from domain.network import Address, Destination

THREADS, KEPT_SECONDS, KEPT_MAX = 512, 30, 1000
"""A thread starts only when all others are busy, so no lookup waits behind another."""


class Resolver:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "resolver")
        self._lookups: TTLCache[str, asyncio.Future[list[Address]]] = TTLCache(
            KEPT_MAX, KEPT_SECONDS
        )

    async def resolve(self, to: Destination, seconds: float) -> list[Address]:
        """Returns a name's addresses, or none if it is not found. Connections share one lookup."""
        with suppress(ValueError):
            return [ip_address(to.host)]
        if not (lookup := self._lookups.get(to.host)):
            lookup = asyncio.wrap_future(self._threads.submit(look_up, to.host))
            self._lookups[to.host] = lookup
        if not lookup.done():
            await asyncio.wait([lookup], timeout=seconds)
        if lookup.done() and not lookup.result():
            self._lookups.pop(to.host, None)  # The failure may pass.
        return lookup.result() if lookup.done() else []


def look_up(name: str) -> list[Address]:
    with suppress(OSError, UnicodeError):
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        return [ip_address(address[0]) for *_, address in found]
    return []
