"""What the pages need of an OpenID Connect provider."""

from typing import Protocol
from urllib.parse import urlsplit

from domain.account import Identity
from domain.values import Value

LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Handshake(Value):
    """The secrets of one attempt to sign in. The browser that began it keeps them, sealed."""

    state: str
    nonce: str
    verifier: str
    invitation: str | None = None


class Vouched(Value):
    identity: Identity
    verified_email: str | None


class Provider(Protocol):
    @property
    def name(self) -> str: ...

    async def address(self, handshake: Handshake, callback: str) -> str:
        """Where the browser goes to sign in."""

    async def vouch(self, handshake: Handshake, callback: str, code: str, iss: str) -> Vouched:
        """`code` and `iss` are what the browser came back with."""


def is_confidential(url: str) -> bool:
    """What is sent there is encrypted, or stays on this machine."""
    parts = urlsplit(url)
    return parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
