"""The application: the API under /api, the health check, and the graph browser's files."""

import mimetypes
from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from cartgraph.core.errors import CartgraphError, DatabaseError
from cartgraph.shop.api import Shop
from cartgraph.web import problems
from cartgraph.web.guard import Guard
from cartgraph.web.restart import ServerRestarter
from cartgraph.web.routes import administration, events, graph, health, lists

STATIC = Path(__file__).with_name("static")

# Windows takes these from its registry, where scripts are often plain text, which browsers will not run.
mimetypes.add_type("text/javascript", ".js")


def create_app(shop: Shop, token: str | None = None, origins: Collection[str] = ()) -> FastAPI:
    """Build the ASGI application. With a `token` the API requires it; pages of `origins` may call the API."""
    # FastAPI's pages for reading the API fetch their scripts from the internet.
    app = FastAPI(
        title="cartgraph",
        version=version("cartgraph"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.shop, app.state.post_batcher = shop, events.PostBatcher(shop)
    restarter = ServerRestarter(shop)

    for module in (lists, events, administration, graph):
        app.include_router(module.router, prefix="/api", responses=problems.RESPONSES)
    app.include_router(health.router, responses={code: problems.RESPONSES[code] for code in (403, 503)})
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.exception_handler(RequestValidationError)
    async def wrong_parameter(_: Request, error: RequestValidationError) -> Response:
        return problems.for_parameters(error)

    @app.exception_handler(CartgraphError)
    async def failed(_: Request, error: CartgraphError) -> Response:
        if isinstance(error, DatabaseError):
            restarter.nudge()
        return problems.for_error(error)

    app.add_middleware(Guard, token=token, origins=origins)
    if origins:  # outermost, because a browser's preflight carries no token
        app.add_middleware(
            CORSMiddleware, allow_origins=list(origins), allow_methods=["GET", "POST"], allow_headers=["Authorization"]
        )
    # The guard checks the token, so FastAPI does not know of it.
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}, {}]
    return app
