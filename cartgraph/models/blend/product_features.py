"""The reranker's features of each product, which are the same for every person."""

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.vocabulary import CART, DAY, EVENT_WEIGHTS, PURCHASE, UNDATED
from cartgraph.models.cooccurrence import visits

HALF_LIVES = (2, 7, 30)  # days
RATE_PRIOR = 5  # a rate is shrunk towards the shop's own, as if by this many more observations
MAX_AGE = 60  # days. A greater age says more of the log than of the product


def product_features(graph: Graph, attributes: csr_array) -> dict[str, np.ndarray]:
    """Return each feature as an array over the products. `attributes` is the graph's `attribute_matrix`.

    Popularity is relative to the mean product's, so that what is learned on an earlier window holds for a later one.
    A product with no events takes the popularity and rates of those that share its attributes, which gives it a
    chance. The feature `unsold` lets the reranker learn from the shop's past how far to trust that.
    """
    is_sold = has_events(graph)
    counted = _counted_features(graph)
    features = {name: impute_unsold(values, is_sold, attributes) for name, values in counted.items()}

    events, dated = graph.events, graph.events.time != UNDATED
    for name, extreme in (("age", np.fmax), ("idle", np.fmin)):
        features[name] = np.full(len(graph.products), np.nan)
        extreme.at(features[name], events.product[dated], np.maximum(graph.now - events.time[dated], 0) / DAY)
    features |= {
        "age": np.minimum(features["age"], MAX_AGE),
        "unsold": ~is_sold,
        "price": np.log1p(graph.catalogue.price),
        "neighbours' audience": attribute_mean(counted["audience"], is_sold, attributes),
        "attributes": np.diff(attributes.indptr),
    }
    return {name: values.astype(np.float32) for name, values in features.items()}


def has_events(graph: Graph) -> np.ndarray:
    """Return whether each product was ever viewed, carted or bought."""
    return np.bincount(graph.events.product, minlength=len(graph.products)) > 0


def attribute_mean(values: np.ndarray, is_sold: np.ndarray, attributes: csr_array) -> np.ndarray:
    """Estimate a value for each product from the sold products that share its attributes (mean target encoding)."""
    members, overall = attributes.sign().T, values[is_sold].mean()
    offsets = members @ ((values - overall) * is_sold) / (members @ is_sold.astype(np.float32) + 2)  # [attributes]
    return overall + attributes @ offsets / np.maximum(attributes.sum(axis=1), 1e-9)


def impute_unsold(values: np.ndarray, is_sold: np.ndarray, attributes: csr_array) -> np.ndarray:
    """Replace the values of the unsold products that have attributes with their `attribute_mean`."""
    unknown = ~is_sold & (np.diff(attributes.indptr) > 0)
    return np.where(unknown, attribute_mean(values, is_sold, attributes), values).astype(np.float32)


def _counted_features(graph: Graph) -> dict[str, np.ndarray]:
    """Count each product's popularity at several half-lives, its trends, and its conversion and repeat rates."""
    events, size = graph.events, len(graph.products)
    ages = graph.histories.ages(graph.now)
    pair = events.person * size + events.product
    # Reloading a page is not more interest, so a visit counts once for each product and kind.
    counts = _is_first((visits(events) * size + events.product) * 3 + events.kind)
    weights = np.asarray(EVENT_WEIGHTS)[events.kind] * counts
    bought, first_touch, first_of_kind = (
        counts & (events.kind == PURCHASE),
        _is_first(pair),
        _is_first(pair * 3 + events.kind),
    )

    def total(values: np.ndarray, half_life: float = np.inf) -> np.ndarray:
        """Sum per-event values for each product, halving them for every `half_life` days of age."""
        return np.bincount(events.product, values * np.exp2(-ages / half_life), size)

    def rate(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Return `part / whole` for each product, smoothed towards the whole shop's rate."""
        return (part + RATE_PRIOR * part.sum() / max(whole.sum(), 1e-9)) / (whole + RATE_PRIOR)

    popularity = {days: _log_relative(total(weights, days)) for days in HALF_LIVES}
    return {f"popularity {days}": values for days, values in popularity.items()} | {
        "audience": _log_relative(total(first_touch)),
        "newcomers 7": _log_relative(total(first_touch, 7)),
        "newcomers 30": _log_relative(total(first_touch, 30)),
        "sales 14": _log_relative(total(bought, 14)),
        "momentum": popularity[7] - popularity[30],
        "surge": popularity[2] - popularity[7],
        "season": popularity[30] - _log_relative(total(weights)),
        "reorder rate": rate(total(bought & ~first_of_kind), total(bought)),
        "revisit rate": rate(total(~first_of_kind), total(np.ones(len(events)))),
        "conversion": rate(total(bought & first_of_kind, 30), total(first_touch, 30)),
        "cart rate": rate(total(counts & (events.kind == CART), 14), total(first_touch, 14)),
    }


def _is_first(keys: np.ndarray) -> np.ndarray:
    """Return a mask of each distinct key's first occurrence."""
    first = np.zeros(len(keys), bool)
    first[np.unique(keys, return_index=True)[1]] = True
    return first


def _log_relative(totals: np.ndarray) -> np.ndarray:
    """Return the logarithm of each total relative to the mean, smoothed so that 0 stays finite."""
    return np.log(totals / max(totals.mean(), 1e-9) + 0.01)
