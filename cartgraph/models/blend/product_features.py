"""What the blend knows of each product, whoever is asking."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.vocabulary import CART, DAY, EVENT_WEIGHTS, PURCHASE, UNDATED
from cartgraph.models.attributes import attribute_matrix
from cartgraph.models.cooccurrence import visits

HALF_LIVES = (2, 7, 30)
# A rate is pulled towards the shop's own as if by this many more observations.
PRIOR = 5


def product_statistics(graph: Graph) -> dict[str, np.ndarray]:
    """Popularity is relative to the mean product's, so what is learned on an earlier window holds for a later one."""
    events, size = graph.events, len(graph.products)
    ages = graph.histories.ages(graph.now)
    pair = events.person * size + events.product
    # Reloading a page is not more interest, so a visit counts once for each product and kind.
    once = _firsts((visits(events) * size + events.product) * 3 + events.kind)
    weights = np.asarray(EVENT_WEIGHTS)[events.kind] * once
    bought, first_touch = once & (events.kind == PURCHASE), _firsts(pair)
    first_purchase = bought & _firsts(pair * 3 + events.kind)

    def total(values: np.ndarray, half_life: float = np.inf) -> np.ndarray:
        return np.bincount(events.product, values * np.exp2(-ages / half_life), size)

    def rate(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return (part + PRIOR * part.sum() / max(whole.sum(), 1e-9)) / (whole + PRIOR)

    audience = total(first_touch)
    found = {f"popularity {days}": _relative(total(weights, days)) for days in HALF_LIVES}
    found |= {
        "audience": _relative(audience),
        "newcomers 7": _relative(total(first_touch, 7)),
        "newcomers 30": _relative(total(first_touch, 30)),
        "sales 14": _relative(total(bought, 14)),
        "momentum": found["popularity 7"] - found["popularity 30"],
        "surge": found["popularity 2"] - found["popularity 7"],
        "season": found["popularity 30"] - _relative(total(weights)),
        "reorder rate": rate(total(bought & ~first_purchase), total(bought)),
        "conversion": rate(total(first_purchase, 30), total(first_touch, 30)),
        "cart rate": rate(total(once & (events.kind == CART), 14), total(first_touch, 14)),
        "price": np.log1p(graph.catalogue.price),
    }
    dated = events.time != UNDATED
    for name, extreme in (("product age", np.fmax), ("product idle", np.fmin)):
        found[name] = np.full(size, np.nan)
        extreme.at(found[name], events.product[dated], (graph.now - events.time[dated]) / DAY)
    found["product age"] = np.minimum(found["product age"], 60)  # older than that says more of the log than of it

    attributes = attribute_matrix(graph)
    sold = (audience > 0).astype(np.float32)
    kin = attributes @ ((attributes.sign().T @ (found["audience"] * sold)) / (attributes.sign().T @ sold + 2))
    found["kin audience"] = kin / np.maximum(attributes.sum(axis=1), 1e-9)
    found["attributes"] = np.diff(attributes.indptr)
    return {name: values.astype(np.float32) for name, values in found.items()}


def _firsts(keys: np.ndarray) -> np.ndarray:
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    return first


def _relative(totals: np.ndarray) -> np.ndarray:
    return np.log(totals / max(totals.mean(), 1e-9) + 0.01)
