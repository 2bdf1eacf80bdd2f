"""Who is calling, and what a route may do on their behalf."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from commands.ledger.transaction import Transaction
from commands.ledger.writer import Ledger, Once
from domain.refusals import Refusal
from domain.values import digest
from projections.progress import Progress
from queries import names
from queries.account import Credential, credential
from queries.reader import Reader
from schemas.api.base import Read
from schemas.host.queries import Host

T = TypeVar("T")
R = TypeVar("R", bound=Read)
PROOF_HEADER = "Signoff-Proof"


class NotSignedIn(Refusal):
    def __init__(self) -> None:
        super().__init__("unauthenticated", "Send a token, or sign in with `signoff signin`.")


class Forbidden(Refusal):
    pass


@dataclass(frozen=True)
class Services:
    ledger: Ledger
    reader: Reader
    host: Host
    transcripts: Progress
    url: str

    @property
    def cookie(self) -> str:
        """Cookies ignore ports, so each installation needs a name of its own."""
        return f"signoff_{self.ledger.id[:12]}"


@dataclass
class Call:
    services: Services
    credential: Credential
    once: Once | None = None
    catching_up: bool = False

    @property
    def host(self) -> Host:
        return self.services.host

    async def execute(self, handler: Callable[[Transaction], T]) -> T:
        return await self.services.ledger.execute(handler, self.credential.actor, self.once)

    async def reader(self) -> Reader:
        self.catching_up = not await self.services.reader.catch_up()
        return self.services.reader

    async def read(self, query: Callable[[Reader], Awaitable[R]]) -> R:
        view = await query(await self.reader())
        view.catching_up = self.catching_up
        return view

    async def read_until(
        self, query: Callable[[Reader], Awaitable[R]], settled: Callable[[R], bool], seconds: float
    ) -> R:
        """Gives the view once it has settled, or as it is after `seconds`."""
        projected = self.services.reader.projected
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    position = projected.value
                    if settled(view := await self.read(query)):
                        return view
                    await projected.reach(position + 1)
        return await self.read(query)

    async def resolve(self, kind: names.Kind, name: str) -> str:
        """A whole id is taken as it is, so a command never depends on the read models."""

        is_whole = len(name) == 36 and name.count("-") == 4
        return name if is_whole else await names.resolve(await self.reader(), kind, name)


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def api_call(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> Call:
    """A cookie alone is not enough: any server on localhost, an agent's too, is sent it."""
    call = await _authenticate(request, bearer.credentials if bearer else None)
    if not bearer and not call.credential.is_proved_by(request.headers.get(PROOF_HEADER, "")):
        raise Forbidden("proof_missing", "This browser must sign in again. Run `signoff signin`.")
    if idempotency_key and request.method == "POST":
        # A body may hold a weak secret. The caller's own keeps the stored hash from being guessed.
        salt = bearer.credentials if bearer else request.headers[PROOF_HEADER]
        called = f"{salt} {request.url.path} ".encode() + await request.body()
        call.once = Once(idempotency_key, digest(called))
    return call


async def page_call(request: Request) -> Call:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return await _authenticate(request, token if scheme.lower() == "bearer" else None)


async def _authenticate(request: Request, token: str | None) -> Call:
    services = services_of(request)
    found = None
    if token:
        found = await credential(services.reader, "token", token)
    elif cookie := request.cookies.get(services.cookie):
        found = await credential(services.reader, "session", cookie)
    if not found:
        raise NotSignedIn
    return Call(services, found)


ApiCall = Annotated[Call, Depends(api_call)]
PageCall = Annotated[Call, Depends(page_call)]
