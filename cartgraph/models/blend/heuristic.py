"""The fixed score that every reranker starts from, and that ranks alone in a shop too small to learn from."""

import numpy as np

from cartgraph.models.blend.features import Features

INTERCEPT = -4.0  # the terms are scaled so that their sum with this is roughly the log-odds of a target
SUPPORTING_GENERATORS = ("next-nacf", "content", "co-occurrence", "transitions", "ease")


def heuristic_terms(features: Features) -> dict[str, np.ndarray]:
    """Return each signal's term of the heuristic score, for each candidate.

    A person's own products come first, by frequency and recency. The rest are ordered by NACF and by how many
    people have lately chosen them for the first time, with support from the other generators.
    """
    is_own = features.column("history: own") > 0
    recency = np.log(features.column("history: strength 60") + 0.02)
    frequency = np.log(features.column("history: visit share") + 0.01)
    # Capped, since a near-certain choice of NACF's is usually a product of the history itself.
    nacf = np.minimum(features.column("nacf: log probability"), -3) + 6
    popularity = features.column("product: popularity 7") + features.column("product: audience")
    terms = {
        "history": is_own * (4.5 + 0.5 * recency + 0.7 * frequency),
        "nacf": np.where(is_own, 0.1 * nacf, 0.3 * nacf),
        "product": 0.1 * popularity + ~is_own * (0.3 * (features.column("product: newcomers 7") - 1)),
    }
    for name in SUPPORTING_GENERATORS:
        terms[name] = ~is_own * (0.4 * np.minimum(features.column(f"{name}: relative score"), 1.5))
    return terms


def heuristic_score(features: Features) -> np.ndarray:
    """Return the heuristic score of each candidate."""
    return INTERCEPT + np.sum(list(heuristic_terms(features).values()), axis=0)
