"""What keeps a bad night's lists from being published."""

from typing import NoReturn

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import NotPublished
from cartgraph.evaluation.results import BASELINE, Backtest, Figure
from cartgraph.shop.model_store import ModelRecord

# Of what the published model was trained on, the shares that must be left.
EVENTS_LEFT, PRODUCTS_LEFT = 0.8, 0.5
# Lift moves with the seasons, so a fall must be large as well as beyond chance.
LIFT_LEFT = 0.8
# Added to both scores, so that a best-seller list that scores nothing does not give an endless lift.
FLOOR = 0.01


def lift(tested: Backtest, label: str) -> Figure:
    """A trial's score as a multiple of the best-seller list's."""
    ours, theirs = (tested.results[name].draws["all"][tested.headline] for name in (label, BASELINE))
    return Figure.of((ours + FLOOR) / (theirs + FLOOR))


def has_fallen(tonight: Figure, published: ModelRecord) -> bool:
    if not published.lift or tonight.high is None:
        return False
    recorded = Figure(**published.lift)
    return tonight.high < (recorded.low or 0) and tonight.value < LIFT_LEFT * recorded.value


def check_lift(tonight: Figure, published: ModelRecord) -> None:
    if has_fallen(tonight, published):
        _refuse(
            f"Tonight's lift over best sellers, {tonight.value:.2f}, is clearly below the published model's "
            f"{published.lift['value']:.2f}"
        )


def check_size(graph: Graph, published: ModelRecord) -> None:
    sizes = {
        "events": (len(graph.events), published.events, EVENTS_LEFT),
        "available products": (int(graph.catalogue.available.sum()), published.available, PRODUCTS_LEFT),
    }
    for name, (now, then, share) in sizes.items():
        if now < share * then:
            _refuse(f"The graph has {now:,} {name}, and had {then:,} when the published model was trained")


def _refuse(cause: str) -> NoReturn:
    raise NotPublished(f"{cause}, so the old lists stay; check the latest loads, or publish anyway with `run --force`.")
