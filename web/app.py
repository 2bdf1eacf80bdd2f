"""Builds the FastAPI application from the routes and the middleware."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from threading import Condition
from types import ModuleType

import orjson
from cachetools import cached
from fastapi import APIRouter, FastAPI, Response
from starlette.staticfiles import StaticFiles
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from web import api, monitoring, pages
from web.call import API, Services
from web.errors import handle_errors
from web.guards import Guards, Proxies
from web.masking import Masking

HERE = Path(__file__).parent


def create_app(services: Services, proxies: Proxies) -> FastAPI:
    app = FastAPI(title="Signoff", version="1", openapi_url=None)
    app.state.services = services
    _serve_schema(app)
    for router in _routers(api):
        app.include_router(router, prefix=API)
    for router in (*_routers(pages), monitoring.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    app.mount("/htmx", StaticFiles(directory=HERE / "vendor/htmx/dist"))
    app.add_middleware(Masking)
    app.add_middleware(ProxyHeadersMiddleware, [str(each) for each in proxies])
    app.add_middleware(Guards, services.url, proxies)  # Outermost, so it sees the real peer.
    handle_errors(app)
    return app


def _routers(package: ModuleType) -> list[APIRouter]:
    """Returns the `router` of every module in a package, so a new module needs no listing."""
    names = (f"{package.__name__}.{each.name}" for each in iter_modules(package.__path__))
    return [import_module(name).router for name in names]


def _serve_schema(app: FastAPI) -> None:
    """Serves the OpenAPI schema.

    It is built on a thread, because building it would block the event loop, and only once, because
    two builds at a time clash.
    """
    schema = cached({}, condition=Condition())(lambda: orjson.dumps(app.openapi()))

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return Response(schema(), media_type="application/json")
