"""`cartgraph evaluate`: backtests models side by side."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show, show_frame, show_record
from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log
from cartgraph.models.registry import MODELS
from cartgraph.shop.api import Shop

if TYPE_CHECKING:
    from cartgraph.evaluation.results import Backtest

PATH = click.Path(path_type=Path)
STUDIES = ["attention", "dimension", "neighbours", "hops", "data", "events"]


@click.command()
@click.option(
    "--model",
    "--models",
    "models",
    metavar="NAME,...",
    multiple=True,
    help=f"Any of {', '.join(MODELS)}; repeatable.  [default: train's model and the baselines]",
)
@click.option(
    "--split",
    type=click.Choice(["date", "random", "customer"]),
    help="At one date, 6:2:2 at random, or 70/30 per customer.  [default: date, or customer with no times]",
)
@click.option("--cut", metavar="DATE", help="Where the date split falls, in UTC.  [default: near the log's end]")
@click.option("--test", type=PATH, help="Test on this file of events, or on a folder of --save-split.")
@click.option("--save-split", type=PATH, help="Write train.csv, test.csv and any validation.csv to this folder.")
@click.option("-k", "--k", type=int, multiple=True, help="A list length; repeatable.  [default: 10]")
@click.option("--study", type=click.Choice(STUDIES), help="Vary one thing, as the papers do.")
@click.option("--set", "settings", metavar="[MODEL.]KEY=VALUE", multiple=True, help="A model's setting; repeatable.")
@click.option("--sample", "customers", type=int, metavar="N", help="Test at most this many customers.")
@click.option("--not-bought", is_flag=True, help="Leave out what a customer has bought.")
@click.option("--new-only", is_flag=True, help="Leave out what a customer has bought, carted or viewed.")
@click.option("--report", type=PATH, help="The HTML report.  [default: in the home's reports folder]")
@click.option("--sampler", type=click.Choice(["cypher", "memory"]), help="Where NACF samples.  [default: memory]")
@click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--snapshot", type=PATH, help="Take the graph from this folder of `export snapshot`.")
@format_option
@with_shop
def command(shop: Shop, models: list[str], settings: list[str], format: str, **options: Any) -> None:
    """Backtest models side by side, on the shop's own data. Nothing is published."""
    names = [name.strip() for listed in models for name in listed.split(",")]
    found = shop.evaluate(names, settings=dict(map(_parse_setting, settings)), **options)
    if format == "json":
        show_record(found.backtest.record() | {"report": str(found.report)}, format)
    elif format == "csv":
        show_frame(found.table, format)
    else:
        _print_tables(found.backtest)
    log.info("The report is %s", found.report)


def _parse_setting(text: str) -> tuple[str, Any]:
    """Parse one `--set KEY=VALUE`. The value is read as TOML, and a bare word as text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set {text} has no value; write it as KEY=VALUE, such as ease.l2=4.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value


def _print_tables(tested: "Backtest") -> None:
    """Print a table of metrics for each group of customers and list length, so that each fits a terminal."""
    from cartgraph.evaluation.options import GROUP_TITLES

    for group in tested.distinct_groups:
        for k in dict.fromkeys(tested.options.k):
            first = k == tested.options.k[0]
            click.echo(f"{GROUP_TITLES[group]}: {len(tested.query_sets[group].targets.people):,} customers, top {k}")
            measured = tested.best(group).samples[group]
            metrics = [name for name in measured if name.endswith(f"@{k}") or (first and "@" not in name)]
            rows = []
            for result in tested.results.values():
                ndcg, *others = (result.estimate(metric, group) for metric in metrics)
                interval = None if ndcg.low is None else f"{ndcg.low:.3f}-{ndcg.high:.3f}"
                cells = [f"{ndcg.value:.3f}", interval, *(f"{one.value:.3f}" for one in others)]
                rows.append([result.label, *cells, tested.verdict(result, group) if first else None])
            titles = [metric.partition("@")[0] for metric in metrics]
            show(["model", titles[0], "95%", *titles[1:], "against popular"], rows, "table")
            click.echo()
    print_kinds(tested.kind_records())
    click.echo(f"\n{tested.summary}")


def print_kinds(kinds: dict[str, dict[str, Any]]) -> None:
    """Print a table with a row for each kind of list, such as "similar": its score and its best baseline's.

    `kinds` is the result of `Backtest.kind_records`, or `ModelRecord.kinds`.
    """
    keys = ["queries", "tested", "score", "baseline", "baseline_score", "verdict"]
    keys += ["published"] * any("published" in record for record in kinds.values())
    rows = [[kind, *(record[key] for key in keys)] for kind, record in kinds.items()]
    show(["list", *(key.replace("_", " ") for key in keys)], rows, "table")
