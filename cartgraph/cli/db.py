"""`cartgraph db`."""

import shlex
from dataclasses import asdict
from pathlib import Path

import click

from cartgraph.cli.common import format_option, home_option, with_shop
from cartgraph.cli.output import show_record
from cartgraph.core.runtime.progress import log
from cartgraph.shop.administration import db
from cartgraph.shop.workspace import Workspace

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
def start(workspace: Workspace, format: str) -> None:
    """Start the managed server. It runs until `db stop`."""
    _show(workspace, db.db_start(workspace), format)


@command.command()
@with_shop
def stop(workspace: Workspace) -> None:
    """Stop the managed server. Its data stays."""
    log.info("Stopped the Neo4j of %s." if db.db_stop(workspace) else "No Neo4j was running for %s.", workspace.home)


@command.command()
@format_option
@with_shop
def status(workspace: Workspace, format: str) -> None:
    """Say whether the managed server is running, and where."""
    _show(workspace, db.db_status(workspace), format)


@command.command()
@with_shop
def env(workspace: Workspace) -> None:
    """Print the managed server's address and password, for `eval`."""
    for name, value in db.db_env(workspace).items():
        click.echo(f"export {name}={shlex.quote(value)}")


@command.command()
@click.argument("file", type=FILE)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@format_option
@with_shop
def backup(workspace: Workspace, file: Path, overwrite: bool, format: str) -> None:
    """Write the graph, the models and the id key to FILE."""
    from cartgraph.shop.administration.backup import backup

    show_record(asdict(backup(workspace, file, overwrite=overwrite)), format)


@command.command()
@click.argument("file", type=FILE)
@click.option("--replace", is_flag=True, help="Delete the graph and the models that are here now.")
@format_option
@with_shop
def restore(workspace: Workspace, file: Path, replace: bool, format: str) -> None:
    """Bring back the graph, the models and the id key from FILE."""
    from cartgraph.shop.administration.backup import restore

    show_record(asdict(restore(workspace, file, replace=replace)), format)


def _show(workspace: Workspace, server: db.ServerStatus, format: str) -> None:
    show_record(asdict(server), format)
    if not workspace.server and workspace.address().uri != server.uri:
        log.warning("NEO4J_URI is set, so other commands use %s and not this server.", workspace.address().uri)
