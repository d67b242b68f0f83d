"""`cartgraph serve`: runs the HTTP API and the graph browser."""

import os
from contextlib import suppress

import click

from cartgraph.cli.common import with_shop
from cartgraph.shop.api import Shop


@click.command()
@click.option("--host", help="Any address but loopback needs a token in CARTGRAPH_TOKEN.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one.  [default: 8470]")
@click.option("--workers", type=click.IntRange(1, 256), help="Processes.  [default: half the cores, up to 4]")
@with_shop
def command(shop: Shop, host: str | None, port: int | None, workers: int | None) -> None:
    """Serve the graph browser and the HTTP API until Ctrl-C."""
    # One list is too small to share between cores, and threads that wait for each other slow a busy machine's answers.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from cartgraph.web.server import serve

    with suppress(KeyboardInterrupt):
        serve(shop, host, port, workers)
