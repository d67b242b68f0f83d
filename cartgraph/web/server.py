"""Runs the HTTP server, in this process or in several workers that share one listening socket."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import uvicorn

from cartgraph.core.errors import CartgraphError, InputError
from cartgraph.core.runtime.progress import log
from cartgraph.core.settings.serve import ServeSettings
from cartgraph.shop.api import Shop
from cartgraph.web import metrics
from cartgraph.web.access import Credentials
from cartgraph.web.rate_limit import RateLimiter
from cartgraph.web.workers import WorkerPool

# One more try after a second covers a passing fault. Longer, and a storefront would hang when Neo4j is down.
RETRY_SECONDS = 0.5
MAX_DEFAULT_WORKERS = 4
SHARED_MODULES = (__name__, "cartgraph.web.app", "cartgraph.shop.serving.scoring")  # imported once for all workers


@dataclass(frozen=True)
class WorkerSetup:
    """The settings, credentials, listening socket and rate limiter that all workers of one server share."""

    home: Path
    settings: ServeSettings
    credentials: Credentials
    listener: socket.socket
    rate_limiter: RateLimiter


def serve(shop: Shop, host: str | None = None, port: int | None = None, workers: int | None = None) -> None:
    """Serve the shop's home until SIGINT or SIGTERM. The arguments overrule the `[serve]` settings."""
    settings = shop.settings.serve
    host, port = host or settings.host, settings.port if port is None else port
    workers = workers or settings.workers or _default_workers()
    credentials = Credentials.from_environment(host)
    with _listen(host, port) as listener:
        setup = WorkerSetup(shop.home, settings, credentials, listener, RateLimiter(settings.public_rate))
        announce = partial(_announce, host, listener.getsockname()[1], workers, settings.example_storefront)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # The database starts here, once, and with its progress shown. A worker reports any failure.
        with suppress(CartgraphError), shop:
            _ = shop.store
        if workers == 1:
            _serve_requests(setup, announce)
            return
        with _shared_metrics(), WorkerPool(partial(_worker_main, setup), workers, SHARED_MODULES) as pool:
            announce()
            pool.supervise()


def _default_workers() -> int:
    """Return the default number of workers: half the usable cores, from 1 to MAX_DEFAULT_WORKERS.

    Neo4j needs the rest, and more workers cost more for each request, since each has its own caches and batches.
    """
    process = psutil.Process()
    cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count()
    return max(1, min((cores or 1) // 2, MAX_DEFAULT_WORKERS))


def _listen(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket. Raises InputError if the address is in use or not allowed."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}; choose another --port or --host.") from None
    # Connections inherit it. Otherwise an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _announce(host: str, port: int, workers: int, example_storefront: bool) -> None:
    """Print the server's address, and log what it serves."""
    print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}/", flush=True)
    log.info("That is the graph browser, and /openapi.json describes the API.")
    if example_storefront:
        log.info("/storefront/ is an example shop.")
    log.info("Workers: %d. Ctrl-C stops it.", workers)


@contextmanager
def _shared_metrics() -> Iterator[None]:
    """Make the workers that start inside this block keep their Prometheus metrics in one temporary folder."""
    with tempfile.TemporaryDirectory(prefix="cartgraph-metrics-") as folder:
        os.environ[metrics.FOLDER_VARIABLE] = folder
        try:
            yield
        finally:
            del os.environ[metrics.FOLDER_VARIABLE]


def _worker_main(setup: WorkerSetup, on_ready: Callable[[], None]) -> None:
    """Serve requests in a worker process, and call `on_ready` once it can.

    The worker stops when its supervisor does, even if the supervisor is killed.
    """

    def stop_when_supervisor_exits() -> None:
        if supervisor := multiprocessing.parent_process():
            supervisor.join()
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_when_supervisor_exits, daemon=True).start()
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # it logs each retry, and we report the last failure
    with suppress(KeyboardInterrupt):
        _serve_requests(setup, on_ready)


def _serve_requests(setup: WorkerSetup, on_ready: Callable[[], None]) -> None:
    """Open the shop, and answer requests on the listener until a signal says to stop."""
    from cartgraph.web.app import create_app  # which brings torch, of no use to a supervisor

    gc.freeze()  # the garbage collector would visit every imported object, pausing requests and unsharing pages
    with Shop(setup.home, retry_seconds=RETRY_SECONDS) as shop:
        config = uvicorn.Config(
            create_app(shop, setup.credentials, setup.settings, setup.rate_limiter),
            forwarded_allow_ips=list(map(str, setup.settings.proxies)),
            log_level="warning",
            access_log=False,  # an address may hold a customer's e-mail address
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=10,
        )
        server = uvicorn.Server(config)
        _warm_up(shop)
        # uvicorn raises the signal again once it has stopped, which must not cut short the closing of the shop.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        on_ready()
        server.run([setup.listener])


def _warm_up(shop: Shop) -> None:
    """Open the database and the model before the first request.

    A failure is only logged, since many endpoints work without a model.
    """
    try:
        shop.warm_up()
    except CartgraphError as error:
        log.warning("%s", error)
