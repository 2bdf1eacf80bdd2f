"""The client with which an MCP tool calls the API, over the network or inside the server."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx2
from starlette.types import ASGIApp, Receive, Scope, Send

from domain.refusals import Refusal, Unavailable
from schemas.assistant import Tool


@dataclass(frozen=True)
class Api:
    http: httpx2.AsyncClient

    @classmethod
    def within(cls, app: ASGIApp, internal: object) -> "Api":
        """Returns a client that calls `app` in process, on behalf of `internal`.

        That caller travels in the ASGI scope, where no request from outside can put one.
        """

        async def as_internal(scope: Scope, receive: Receive, send: Send) -> None:
            await app({**scope, "internal": internal}, receive, send)

        transport = httpx2.ASGITransport(as_internal)
        return cls(httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1/api/v1"))

    async def perform(self, tool: Tool) -> str:
        query, body = (tool.payload, None) if tool.verb == "GET" else (None, tool.payload)
        return await self._send(tool.verb, tool.path, params=query, json=body)

    async def read(self, collection: str, name: str) -> dict[str, Any]:
        return dict(json.loads(await self._send("GET", f"{collection}/{quote(name)}")))

    async def _send(self, verb: str, path: str, **content: Any) -> str:
        try:
            response = await self.http.request(verb, path, **content)
        except httpx2.TransportError:
            advice = f"Signoff does not answer at {self.http.base_url}. Start it with `signoff up`."
            raise Unavailable("not_running", advice) from None
        if response.is_success:
            return "Done." if response.status_code == 204 else response.text
        if response.headers.get("content-type") != "application/problem+json":
            advice = f"What answers at {self.http.base_url} is not Signoff."
            raise Unavailable("not_signoff", advice)
        problem = response.json()
        refusal = Unavailable if response.status_code == 503 else Refusal
        raise refusal(problem["code"], problem["detail"])
