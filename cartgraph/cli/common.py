"""What the commands share: `--home`, `--format` and log messages on standard error."""

import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from cartgraph.cli.output import FORMATS, printable
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop

HOME = "cartgraph.home"


def _remember_home(ctx: click.Context, _: click.Parameter, home: Path | None) -> None:
    """Store the value of `--home` in click's context, where `named_home` finds it."""
    if home:
        ctx.meta[HOME] = home


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    expose_value=False,
    callback=_remember_home,
    help="The shop's folder.  [default: $CARTGRAPH_HOME or ./.cartgraph]",
)

format_option = click.option(
    "--format", type=click.Choice(FORMATS), default="table", show_default=True, help="How to print the result."
)


def named_home() -> Path | None:
    """Return the value of `--home`, whether it came before or after the command's name."""
    return click.get_current_context().meta.get(HOME)


def with_shop(command: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a command so that it accepts `--home`, and gets that home's `Shop` as its first argument."""

    @wraps(command)
    def run(*args: Any, **options: Any) -> Any:
        with Shop(named_home()) as shop:
            return command(shop, *args, **options)

    return home_option(run)


class StderrHandler(logging.Handler):
    """Prints log messages on standard error, with control characters escaped."""

    def emit(self, record: logging.LogRecord) -> None:
        click.echo("\n".join(map(printable, record.getMessage().split("\n"))), err=True)


def show_notes(quiet: bool) -> None:
    """Print cartgraph's log on standard error until the command ends. `quiet` keeps only warnings and errors."""
    handler, level = StderrHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    # The driver logs each retry. If the last one fails too, our own sentence says why.
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)

    @click.get_current_context().call_on_close
    def restore() -> None:
        """Put the logger back as it was before the command."""
        log.removeHandler(handler)
        log.setLevel(level)
