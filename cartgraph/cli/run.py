"""`cartgraph run`."""

from typing import Any

import click

from cartgraph.cli.common import format_option, with_workspace
from cartgraph.cli.output import show
from cartgraph.cli.train import training_options
from cartgraph.core.progress import log
from cartgraph.shop.workspace import Workspace


@click.command()
@training_options
@format_option
@with_workspace
def command(workspace: Workspace, format: str, **options: Any) -> None:
    """Backtest a model beside best sellers and buy-again, fit the best on everything, and publish it.

    A model named with --model is published whatever the backtest says.
    """
    from cartgraph.shop.run import run

    ran = run(workspace, **options)
    winner = ran.trained.model
    figures = ran.trained.backtest or {winner: {}}
    rows = [[model, model == winner, *metrics.values()] for model, metrics in figures.items()]
    show(["model", "published", *figures[winner]], rows, format)
    log.info("Published %s for %s customers, because %s.", winner, f"{ran.published.customers:,}", ran.why)
