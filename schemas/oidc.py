"""What the pages need of an OpenID Connect provider."""

from typing import Protocol

from domain.account import Identity
from domain.values import Value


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
        """Returns the URL to which the browser goes to sign in."""

    async def vouch(self, handshake: Handshake, callback: str, code: str, iss: str) -> Vouched:
        """Returns who has signed in. `code` and `iss` are what the browser came back with."""
