"""What every request must pass before any route sees it, and the headers on every response."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from web.errors import problem

BODY_MIB_MAX, COMMITS_MIB_MAX = 8, 64
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0
        limit = COMMITS_MIB_MAX if scope["path"].endswith("/return") else BODY_MIB_MAX

        async def receive_limited() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit * 2**20:
                raise HTTPException(413, f"This request's body holds at most {limit} MiB.")
            return message

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (_refusal(scope) or self._app)(scope, receive_limited, send_guarded)


def _refusal(scope: Scope) -> ASGIApp | None:
    """A foreign Host is a rebound DNS name. A foreign Origin is another site, or another port."""
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    if host not in LOOPBACK and host.rpartition(":")[0] not in LOOPBACK:
        return problem(403, "foreign_host", "Reach Signoff as 127.0.0.1 or localhost.")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return problem(403, "foreign_origin", "Calls from other sites are refused.")
    if "\0" in scope["path"] or b"%00" in scope["query_string"]:
        return problem(400, "invalid", "The address holds a NUL character.")
    return None
