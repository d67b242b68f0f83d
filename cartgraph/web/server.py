"""Listens, and serves until it is stopped."""

import os
import socket

import uvicorn

from cartgraph.core.errors import CartgraphError, InputError, SettingsError
from cartgraph.core.request import Request
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop
from cartgraph.shop.serving.recommend import answer
from cartgraph.shop.serving.visitors import visitor_history
from cartgraph.web.app import create_app
from cartgraph.web.guard import TOKEN_VARIABLE, is_loopback

MIN_TOKEN_LENGTH = 16
# One more try after a second covers a passing fault. Longer, and a storefront would hang when Neo4j is down.
RETRY_SECONDS = 0.5


def serve(shop: Shop, host: str | None = None, port: int | None = None) -> None:
    """`host` and `port` overrule the settings. Give the shop `RETRY_SECONDS`."""
    settings = shop.settings.serve
    host, port = host or settings.host, settings.port if port is None else port
    token = _token(host)
    with _listen(host, port) as listener:
        config = uvicorn.Config(
            create_app(shop, token, settings.origins),
            log_level="warning",
            access_log=False,  # an address may hold a customer's e-mail address
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=10,
        )
        _warm_up(shop)
        name = f"[{host}]" if ":" in host else host
        print(f"Serving on http://{name}:{listener.getsockname()[1]}/", flush=True)
        log.info("That is the graph browser; /openapi.json describes the API. Ctrl-C stops it.")
        uvicorn.Server(config).run([listener])


def _token(host: str) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    how = f"set {TOKEN_VARIABLE} to {MIN_TOKEN_LENGTH} or more random letters and digits."
    if not token and not is_loopback(host):
        raise SettingsError(f"Other machines could reach {host}, so it needs a token; {how}")
    if token and (len(token) < MIN_TOKEN_LENGTH or not token.isascii()):
        raise SettingsError(f"The token is too short, or not ASCII; {how}")
    return token or None


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}; choose another --port or --host.") from None
    # Connections inherit it. Otherwise an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _warm_up(shop: Shop) -> None:
    """Open the database and the model before a shopper waits for them. The server is of use without, too."""
    try:
        answer(shop, Request(visitors=visitor_history(shop, [])))
    except CartgraphError as error:
        log.warning("%s", error)
