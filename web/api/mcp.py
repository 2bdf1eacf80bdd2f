"""The MCP endpoint for assistants."""

from fastapi import APIRouter, Request, Response

from web.assistant.api import Api
from web.assistant.lazy_server import exchange
from web.call import InternalCaller, Viewer

router = APIRouter(tags=["assistants"])


@router.post("/mcp", response_class=Response)
async def mcp(call: Viewer, request: Request) -> Response:
    """Serves MCP's streamable HTTP.

    Each tool is a route of this API, called with the same token.
    """
    api = Api.within(request.app, InternalCaller(call.credential))
    reply = await exchange(api.perform, await request.body(), request.headers)
    return Response(reply.content, reply.status_code, media_type=reply.headers.get("content-type"))
