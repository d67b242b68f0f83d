"""`cartgraph db`: starts and stops the managed Neo4j server, and backs up and restores the shop."""

import shlex
from dataclasses import asdict
from pathlib import Path

import click

from cartgraph.cli.common import format_option, home_option, with_shop
from cartgraph.cli.output import show_record
from cartgraph.core.runtime.progress import log
from cartgraph.shop.administration.db import ServerStatus
from cartgraph.shop.api import Shop

FILE = click.Path(path_type=Path)


@click.group()
@home_option
def command() -> None:
    """Start, stop, back up or restore the database.

    start, stop, status and env are about the home's managed server. backup and restore also follow NEO4J_URI.
    """


@command.command()
@format_option
@with_shop
def start(shop: Shop, format: str) -> None:
    """Start the managed server. It runs until `db stop`."""
    _show_server_status(shop, shop.db_start(), format)


@command.command()
@with_shop
def stop(shop: Shop) -> None:
    """Stop the managed server. Its data stays."""
    log.info("Stopped the Neo4j of %s." if shop.db_stop() else "No Neo4j was running for %s.", shop.home)


@command.command()
@format_option
@with_shop
def status(shop: Shop, format: str) -> None:
    """Say whether the managed server is running, and where."""
    _show_server_status(shop, shop.db_status(), format)


@command.command()
@with_shop
def env(shop: Shop) -> None:
    """Print the managed server's address and password, for `eval`."""
    for name, value in shop.db_env().items():
        click.echo(f"export {name}={shlex.quote(value)}")


@command.command()
@click.argument("file", type=FILE)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@format_option
@with_shop
def backup(shop: Shop, file: Path, overwrite: bool, format: str) -> None:
    """Write the graph, the models and the id key to FILE."""
    show_record(asdict(shop.backup(file, overwrite=overwrite)), format)


@command.command()
@click.argument("file", type=FILE)
@click.option("--replace", is_flag=True, help="Delete the graph and the models that are here now.")
@format_option
@with_shop
def restore(shop: Shop, file: Path, replace: bool, format: str) -> None:
    """Bring back the graph, the models and the id key from FILE."""
    show_record(asdict(shop.restore(file, replace=replace)), format)


def _show_server_status(shop: Shop, server: ServerStatus, format: str) -> None:
    """Print the server's status, with a warning if NEO4J_URI sends the other commands elsewhere."""
    show_record(asdict(server), format)
    if not shop.server and shop.address().uri != server.uri:
        log.warning("NEO4J_URI is set, so other commands use %s and not this server.", shop.address().uri)
