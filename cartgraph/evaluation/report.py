"""Render a backtest as one self-contained HTML page."""

from collections.abc import Iterable
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from cartgraph.evaluation import charts
from cartgraph.evaluation.options import GROUP_TITLES, KIND_TITLES, Group
from cartgraph.evaluation.results import Backtest


def html_report(tested: Backtest) -> str:
    """Return the report's HTML, with its charts embedded."""
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pictures = {group: _draw_charts(tested, group) for group in tested.distinct_groups}
    return pages.get_template("report.html").render(
        tested=tested, titles=GROUP_TITLES, kind_titles=KIND_TITLES, pictures=pictures, by_list_length=_by_list_length
    )


def _draw_charts(tested: Backtest, group: Group) -> dict[str, str]:
    """Draw one group's charts, and return their data URLs by their alternative text."""
    results, k = list(tested.results.values()), tested.options.k[0]
    shown = [metric for metric in (f"ndcg@{k}", f"recall@{k}", "auc") if metric in results[0].samples[group]]
    draw = charts.by_variant if results[0].variant else charts.bars
    found = {f"{metric}, with 95% intervals": draw(results, metric, group) for metric in shown}
    if len(set(tested.options.k)) > 1:
        for metric in ("recall", "precision", "ndcg"):
            found[f"{metric} by the length of the list"] = charts.by_length(results, metric, tested.options.k, group)
    return found


def _by_list_length(metrics: Iterable[str]) -> list[list[str]]:
    """Group metric names by their list length `@k`, so that each group fits in one table.

    Metrics with no `@k` form the last group.
    """
    return [list(group) for _, group in groupby(sorted(metrics, key=_list_length_of), _list_length_of)]


def _list_length_of(metric: str) -> float:
    """Return the k of a metric name such as "ndcg@10", or infinity if it has none."""
    return float(metric.partition("@")[2] or "inf")
