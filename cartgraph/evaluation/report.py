"""A backtest as one HTML page that needs no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cartgraph.evaluation import charts
from cartgraph.evaluation.plan import GROUPS, Group
from cartgraph.evaluation.results import Backtest


def html_report(tested: Backtest) -> str:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pictures = {group: _pictures(tested, group) for group in tested.distinct_groups}
    return pages.get_template("report.html").render(tested=tested, titles=GROUPS, pictures=pictures)


def _pictures(tested: Backtest, group: Group) -> dict[str, str]:
    """The group's charts, by what they show."""
    results, k = list(tested.results.values()), tested.plan.k[0]
    shown = [metric for metric in (f"ndcg@{k}", f"recall@{k}", "auc") if metric in results[0].draws[group]]
    draw = charts.by_variant if results[0].variant else charts.bars
    found = {f"{', '.join(shown)}, with 95% intervals": draw(results, shown, group)}
    if len(set(tested.plan.k)) > 1:
        found["Recall, precision and NDCG by the length of the list"] = charts.by_length(results, tested.plan.k, group)
    return found
