"""`cartgraph run`."""

from typing import Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show
from cartgraph.cli.train import training_options
from cartgraph.core.runtime import torchrun
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop


@click.command()
@training_options
@click.option("--full", is_flag=True, help="Backtest and fit afresh, even if little is new since the last run.")
@click.option("--force", is_flag=True, help="Publish even if the data has shrunk or the lift has fallen.")
@format_option
@with_shop
def command(shop: Shop, format: str, **options: Any) -> None:
    """Backtest a model beside best sellers and buy-again, fit the best on everything, and publish it.

    When little is new, the published model is updated instead. A model named with --model is never replaced by a
    baseline. On a bad night nothing is published, and the exit code is 3.
    """
    ran = shop.run(**options)
    if not torchrun.is_leader():
        return
    winner = ran.trained.model
    figures = ran.trained.backtest or {winner: {}}
    rows = [[model, model == winner, *metrics.values()] for model, metrics in figures.items()]
    show(["model", "published", *figures[winner]], rows, format)
    log.info("Published %s for %s customers, because %s.", winner, f"{ran.published.customers:,}", ran.why)
