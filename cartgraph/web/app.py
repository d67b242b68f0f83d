"""The ASGI application: the API under /api, monitoring, the graph browser and the storefront's script."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from cartgraph.core.errors import CartgraphError, DatabaseError
from cartgraph.core.ids import key_of
from cartgraph.core.settings.serve import ServeSettings
from cartgraph.core.signing import IdSigner
from cartgraph.shop.api import Shop
from cartgraph.web import problems
from cartgraph.web.access import CALLER_KEY, SIGNATURE_HEADER, AccessPolicy, Credentials
from cartgraph.web.guard import Guard
from cartgraph.web.metrics import Metrics
from cartgraph.web.post_batcher import PostBatcher
from cartgraph.web.public_events import EventScreen
from cartgraph.web.rate_limit import RateLimiter
from cartgraph.web.restart import ServerRestarter
from cartgraph.web.routes import administration, catalogue, events, graph, lists, monitoring
from cartgraph.web.storefront import pages as storefront

STATIC = Path(__file__).with_name("static")
PREFLIGHT_SECONDS = 7200  # how long a browser may keep a CORS preflight's answer; Chromium allows no more

# Windows takes these from its registry, where scripts are often plain text, which browsers will not run.
mimetypes.add_type("text/javascript", ".js")


def create_app(
    shop: Shop, credentials: Credentials, settings: ServeSettings, rate_limiter: RateLimiter | None = None
) -> FastAPI:
    """Build the application for one worker. Workers of one server are given the same `rate_limiter`."""
    app = FastAPI(
        title="cartgraph",
        version=version("cartgraph"),
        docs_url=None,  # FastAPI's pages for reading the API fetch their scripts from the internet
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    policy = AccessPolicy(credentials, settings.origins, IdSigner(key_of(shop.home), "visitor ids"))
    app.state.shop, app.state.policy, app.state.metrics = shop, policy, Metrics()
    app.state.post_batcher, app.state.event_screen = PostBatcher(shop), EventScreen(shop)
    _add_routes(app)
    if settings.example_storefront:
        app.include_router(storefront.router)
        app.mount("/storefront/static", StaticFiles(directory=storefront.FOLDER / "static"))
    _add_error_handlers(app, ServerRestarter(shop))

    # The guard checks the keys, so FastAPI does not know of them. `{}` is a server on loopback that has no token.
    document = app.openapi()
    bearer = {"type": "http", "scheme": "bearer"}
    document["components"]["securitySchemes"] = {"token": bearer, "publicKey": bearer}
    document["security"] = [{"token": []}, {}]
    app.add_middleware(
        Guard,
        paths=document["paths"],
        policy=policy,
        rate_limiter=rate_limiter or RateLimiter(settings.public_rate),
        max_pending=settings.max_pending,
        metrics=app.state.metrics,
    )
    if settings.origins:  # outermost, because a browser's preflight carries no token
        app.add_middleware(
            CORSMiddleware,
            allow_origins=list(settings.origins),
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", SIGNATURE_HEADER],
            expose_headers=["Date", "Retry-After"],
            max_age=PREFLIGHT_SECONDS,
        )
    return app


def _add_routes(app: FastAPI) -> None:
    """Add the endpoints and the static files. Routes are tried in order, so the busiest come first."""
    for module in (lists, events, catalogue, administration, graph):
        app.include_router(module.router, prefix="/api", responses=problems.RESPONSES)
    app.include_router(monitoring.router, responses={code: problems.RESPONSES[code] for code in (401, 403, 503)})
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    async def graph_browser() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/cartgraph.js", include_in_schema=False)
    async def storefront_script() -> Response:
        return FileResponse(storefront.FOLDER / "cartgraph.js", headers={"Cache-Control": "public, max-age=3600"})


def _add_error_handlers(app: FastAPI, restarter: ServerRestarter) -> None:
    """Turn validation errors and cartgraph's errors into JSON responses.

    A database error also prompts a check of the managed Neo4j, which is restarted if it has died.
    """

    @app.exception_handler(RequestValidationError)
    async def invalid_request(_: Request, error: RequestValidationError) -> Response:
        return problems.for_parameters(error)

    @app.exception_handler(CartgraphError)
    async def failed_request(request: Request, error: CartgraphError) -> Response:
        if isinstance(error, DatabaseError):
            restarter.restart_if_down()
        # Requests to open endpoints have no caller, and on a server with a token they could be anyone's.
        caller = request.scope.get(CALLER_KEY)
        public = caller.is_public if caller else bool(app.state.policy.credentials.token)
        return problems.for_error(error, public)
