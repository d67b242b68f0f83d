"""`cartgraph run`: the nightly job, which backtests, trains and publishes."""

from typing import TYPE_CHECKING, Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.evaluate import print_kinds
from cartgraph.cli.output import show
from cartgraph.cli.train import training_options
from cartgraph.core.runtime import torchrun
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop

if TYPE_CHECKING:
    from cartgraph.shop.training.run import RunResult


@click.command()
@training_options
@click.option("--full", is_flag=True, help="Backtest and fit afresh, even if little is new since the last run.")
@click.option("--force", is_flag=True, help="Publish even if the data has shrunk or the lift has fallen.")
@format_option
@with_shop
def command(shop: Shop, format: str, **options: Any) -> None:
    """Backtest every kind of list beside simple baselines, fit the winners on everything, and publish them.

    When little is new, the published model is updated instead. A model named with --model is never replaced by a
    baseline. On a bad night nothing is published, and the exit code is 3.
    """
    result = shop.run(**options)
    if not torchrun.is_leader():
        return
    trained = result.trained
    rows = [
        {"model": model, "published": model == trained.model, **metrics}
        | ({} if format == "table" else _run_fields(result, model))
        for model, metrics in (trained.backtest or {trained.model: {}}).items()
    ]
    show(list(rows[0]), [list(row.values()) for row in rows], format)
    if format == "table" and trained.kinds:
        click.echo()
        print_kinds(trained.kinds)
    log.info("Published %s for %s customers, because %s.", trained.model, f"{result.published.customers:,}", result.why)


def _run_fields(result: "RunResult", model: str) -> dict[str, Any]:
    """Return the extra columns of a model's row in CSV and JSON output, which describe the run itself."""
    return {
        "ran_at": result.ran_at,
        "action": result.action,
        "new_events": result.new_events,
        "score_on_new_events": result.scores_on_new_events.get(model),
        "kinds": result.trained.kinds if model == result.trained.model else None,
    }
