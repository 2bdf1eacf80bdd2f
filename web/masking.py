"""Masks secrets in every reply, so that text which was stored before one was known hides it too.

`Rule` leaves the caller's mask in the request's state. Pages are masked before they are rendered,
by `web/rendering/templates.py`, because Markdown and highlighting could split a secret. An export
is signed, so it is left as it is, and says which secrets it holds.
"""

import json
from collections.abc import Callable

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from schemas.mask import Mask


def _masked_json(mask: Mask, body: bytes) -> bytes:
    value = json.loads(body or b"null")
    if (masked := mask.within(value)) is value:
        return body
    return json.dumps(masked, separators=(",", ":")).encode()


MASKERS: dict[str, Callable[[Mask, bytes], bytes]] = {
    "application/json": _masked_json,
    "application/problem+json": _masked_json,
    "application/octet-stream": Mask.body,
}


class Masking:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state = scope.setdefault("state", {})
        start: Message | None = None
        body = b""

        async def send_masked(message: Message) -> None:
            nonlocal start, body
            if message["type"] == "http.response.start":
                if state.get("mask") and Headers(scope=message).get("content-type") in MASKERS:
                    start = message
                    return
            elif start:
                body += message.get("body", b"")
                if message.get("more_body"):
                    return
                headers = MutableHeaders(scope=start)
                message = {**message, "body": MASKERS[headers["content-type"]](state["mask"], body)}
                if "content-length" in headers:
                    headers["content-length"] = str(len(message["body"]))
                await send(start)
            await send(message)

        await self._app(scope, receive, send_masked)
