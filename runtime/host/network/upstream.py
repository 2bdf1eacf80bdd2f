"""Connects to a host that is allowed: directly, or through the company's proxy."""

import asyncio
import os
import socket
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import psutil

from domain.network import Address, Destination, Subnet, is_private
from runtime.host.network import relay

CONNECT_SECONDS = 10
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


class Refused(Exception):
    """A connection was not made. The message tells the program in the sandbox why."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class CompanyProxy:
    at: Destination
    headers: list[tuple[bytes, bytes]]
    """The headers hold the proxy's password, which no sandbox gets."""

    @classmethod
    def find(cls, env: Mapping[str, str], scheme: str, to: Destination) -> "CompanyProxy | None":
        url, exceptions = (_variable(env, f"{name}_proxy") for name in (scheme, "no"))
        is_loopback = to.address and to.address.is_loopback
        if not url or is_loopback or proxy_bypass_environment(str(to), {"no": exceptions}):
            return None
        with suppress(ValueError):
            parts = urlsplit(url if "://" in url else f"http://{url}")
            if parts.scheme == "http" and parts.hostname:
                login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
                headers = [(b"Proxy-Authorization", b"Basic " + login)] if parts.username else []
                return cls(Destination(parts.hostname, parts.port or 80), headers)
        advice = f"{scheme.upper()}_PROXY on Signoff's host must be an http:// address."
        raise Refused(502, advice)


def proxy_variables(own: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that name the company's proxy. A runner's `own` beat the host's."""
    return {name: _variable(own, name) or _variable(os.environ, name) for name in PROXY_VARIABLES}


def permitted(to: Destination, found: list[Address], *, is_named: bool) -> list[Address]:
    """Returns those of a name's addresses that may be used.

    Private ones need `is_named`. No name may lead to a link-local address, since cloud machines
    serve their credentials there.
    """
    if is_named:
        return [each for each in found if to.address or not each.is_link_local]
    subnets = _local_subnets()
    return [each for each in found if not is_private(each, subnets)]


async def connect(addresses: list[Address], port: int | None, shown: str) -> socket.socket:
    """Connects to the very addresses that were judged, since a second lookup could give others."""
    cause = "its name cannot be found"
    for address in addresses:
        try:
            return await _connect(address, port)
        except OSError as error:
            cause = error.strerror or "it does not reply"
    raise Refused(502, f"Signoff cannot connect to {shown}: {cause}.")


async def _connect(address: Address, port: int | None) -> socket.socket:
    server = socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
    try:
        tune(server)
        async with asyncio.timeout(CONNECT_SECONDS):
            with suppress(BlockingIOError):  # The loop's own connect would queue behind lookups.
                server.connect((str(address), port))
            await relay.writable(server)
        if error := server.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(error, os.strerror(error))
    except BaseException:
        server.close()
        raise
    return server


def tune(connection: socket.socket) -> None:
    connection.setblocking(False)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)


def _local_subnets() -> list[Subnet]:
    """Returns the subnets of the machine's own interfaces, whose addresses may be public."""
    return [
        ip_network((each.address.partition("%")[0], _prefix(each.netmask)), strict=False)
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in (socket.AF_INET, socket.AF_INET6) and each.netmask
    ]


def _prefix(netmask: str) -> int:
    return int(ip_address(netmask)).bit_count()


def _variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name) or env.get(name.upper(), "")
