"""Listens, and serves until it is stopped."""

import socket

import uvicorn

from cartgraph.core.errors import CartgraphError, InputError
from cartgraph.core.request import Request
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop
from cartgraph.shop.serving.recommend import answer
from cartgraph.shop.serving.visitors import visitor_history
from cartgraph.web.access import Credentials
from cartgraph.web.app import create_app

# One more try after a second covers a passing fault. Longer, and a storefront would hang when Neo4j is down.
RETRY_SECONDS = 0.5


def serve(shop: Shop, host: str | None = None, port: int | None = None) -> None:
    """`host` and `port` overrule the settings. Give the shop `RETRY_SECONDS`."""
    settings = shop.settings.serve
    host, port = host or settings.host, settings.port if port is None else port
    credentials = Credentials.from_environment(host)
    with _listen(host, port) as listener:
        config = uvicorn.Config(
            create_app(shop, credentials, settings),
            forwarded_allow_ips=list(map(str, settings.proxies)),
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
