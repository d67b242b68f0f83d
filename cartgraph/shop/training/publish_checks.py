"""The safety checks that stop `run` from publishing when the data has shrunk or the model has got worse."""

from typing import NoReturn

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import NotPublished
from cartgraph.evaluation.results import BASELINE, Backtest, Estimate
from cartgraph.shop.model_store import ModelRecord

# The graph must keep these shares of the events and available products that the published model was trained on.
MIN_EVENT_SHARE, MIN_PRODUCT_SHARE = 0.8, 0.5
# Lift moves with the seasons, so a fall must be large as well as beyond chance.
MIN_LIFT_SHARE = 0.8
# Added to both scores, so that a best-seller list that scores nothing does not give an endless lift.
SMOOTHING = 0.01


def lift(backtest: Backtest, label: str) -> Estimate:
    """Return the NDCG of the backtest's model `label` divided by the best-seller list's, with a bootstrap interval."""
    ours, theirs = (backtest.results[name].samples["all"][backtest.headline] for name in (label, BASELINE))
    return Estimate.of((ours + SMOOTHING) / (theirs + SMOOTHING))


def has_fallen(current_lift: Estimate, published: ModelRecord) -> bool:
    """Whether the lift is significantly and substantially below that of the published model."""
    if not published.lift or current_lift.high is None:
        return False
    recorded = Estimate(**published.lift)
    return current_lift.high < (recorded.low or 0) and current_lift.value < MIN_LIFT_SHARE * recorded.value


def check_lift(current_lift: Estimate, published: ModelRecord) -> None:
    """Raise `NotPublished` if the lift has fallen."""
    if has_fallen(current_lift, published):
        _refuse(
            f"Tonight's lift over best sellers, {current_lift.value:.2f}, is clearly below the published model's "
            f"{published.lift['value']:.2f}"
        )


def check_size(graph: Graph, published: ModelRecord, expired: int) -> None:
    """Raise `NotPublished` if many events or available products have gone since the published model was trained.

    The events that have `expired` since then do not count as gone.
    """
    sizes = {
        "events": (len(graph.events), published.events - expired, MIN_EVENT_SHARE),
        "available products": (int(graph.catalogue.available.sum()), published.available, MIN_PRODUCT_SHARE),
    }
    for name, (now, then, share) in sizes.items():
        if now < share * then:
            _refuse(f"The graph has {now:,} {name}, and had {then:,} when the published model was trained")


def _refuse(cause: str) -> NoReturn:
    """Raise `NotPublished` with this cause, and with advice on what to do."""
    raise NotPublished(f"{cause}, so the old lists stay; check the latest loads, or publish anyway with `run --force`.")
