"""`cartgraph serve`."""

import os
from contextlib import suppress

import click

from cartgraph.cli.common import home_option, named_home
from cartgraph.shop.api import Shop


@click.command()
@click.option("--host", help="Any address but loopback needs a token in CARTGRAPH_TOKEN.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="0 takes a free one.  [default: 8470]")
@home_option
def command(host: str | None, port: int | None) -> None:
    """Serve the graph browser and the HTTP API until Ctrl-C."""
    # One list is too small to share between cores, and threads that wait for each other slow a busy machine's answers.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from cartgraph.web.server import RETRY_SECONDS, serve

    with suppress(KeyboardInterrupt), Shop(named_home(), retry_seconds=RETRY_SECONDS) as shop:
        serve(shop, host, port)
