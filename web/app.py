"""Puts the routes together."""

from pathlib import Path

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from web import api, monitoring, pages
from web.call import API, Services
from web.errors import handle_errors
from web.guards import Guards, Proxies

HERE = Path(__file__).parent


def create_app(services: Services, proxies: Proxies) -> FastAPI:
    app = FastAPI(title="Signoff", version="1", openapi_url=None)
    # In a thread: making the schema takes long enough to hold up the relay.
    app.add_api_route("/openapi.json", lambda: app.openapi(), include_in_schema=False)
    app.state.services = services
    for router in api.ROUTERS:
        app.include_router(router, prefix=API)
    for router in (*pages.ROUTERS, monitoring.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    app.mount("/htmx", StaticFiles(directory=HERE / "vendor/htmx/dist"))
    app.add_middleware(ProxyHeadersMiddleware, [str(each) for each in proxies])
    app.add_middleware(Guards, services.url, proxies)  # Outermost, so it sees the real peer.
    handle_errors(app)
    return app
