"""Validation pairs held out of a model's training data, negative sampling, and Platt scaling."""

import numpy as np

from cartgraph.core.data.array_ops import is_in, rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs


def hold_out(graph: Graph, seed: int, share: float = 0.2, people: float = 0.3, most: int = 2000) -> Pairs:
    """Return randomly chosen pairs of a customer and a product, to hold out for validation.

    `people` is the fraction that is sampled of the customers with two or more products, up to `most` customers. `share`
    is the fraction of each one's products that is held out, which is always at least one product.
    """
    rng = np.random.default_rng(seed)
    pairs = graph.histories.pairs()
    sizes = np.bincount(pairs.person, minlength=len(graph.customers))
    eligible = np.flatnonzero(sizes >= 2)
    chosen = np.sort(rng.permutation(eligible)[: min(int(np.ceil(people * len(eligible))), most)])
    rows = np.flatnonzero(is_in(pairs.person, chosen))
    rows = rows[np.lexsort((rng.random(len(rows)), pairs.person[rows]))]
    person = pairs.person[rows]
    held = rank_in_group(person) < np.maximum(share * sizes[person], 1).astype(int)
    return Pairs(
        Ids(graph.customers[chosen]), graph.products, np.searchsorted(chosen, person[held]), pairs.product[rows[held]]
    )


def with_negatives(positives: Pairs, histories: Histories, products: Ids, seed: int) -> tuple[Pairs, np.ndarray]:
    """Add a random untouched product for each positive pair. Return all the pairs, and which are positives.

    Positives outside `products` are dropped. A person who touched nearly everything may get fewer negatives.
    """
    rng = np.random.default_rng(seed)
    width = len(products)
    person, product = positives.known_in(positives.people, products)
    seen = histories.of(positives.people).reindex(products).events
    touched = np.concatenate([person * width + product, seen.person * width + seen.product])
    drawn = np.zeros(len(person), np.int64)
    clashes = np.arange(len(person))
    for _ in range(20):
        drawn[clashes] = rng.integers(width, size=len(clashes))
        clashes = clashes[is_in(person[clashes] * width + drawn[clashes], touched)]
        if not len(clashes):
            break
    others, drawn = np.delete(person, clashes), np.delete(drawn, clashes)
    pairs = Pairs(positives.people, products, np.concatenate([person, others]), np.concatenate([product, drawn]))
    return pairs, np.arange(len(pairs)) < len(person)


def logistic_scale(scores: np.ndarray, real: np.ndarray) -> list[float]:
    """Fit Platt scaling, and return its slope and intercept. The slope is positive, so it never reorders."""
    from scipy.optimize import minimize

    if real.all() or not real.any() or not scores.std():
        return [1.0, 0.0]
    mean, spread = scores.mean(), scores.std()
    standard = (scores - mean) / spread
    # Platt's softened labels keep the slope finite when the two classes do not overlap.
    target = np.where(real, (real.sum() + 1) / (real.sum() + 2), 1 / ((~real).sum() + 2))

    def loss(line: np.ndarray) -> float:
        """Return the mean cross-entropy of a slope and an intercept."""
        logit = line[0] * standard + line[1]
        return float(np.mean(np.logaddexp(0, logit) - target * logit))

    slope, intercept = minimize(loss, [1.0, 0.0], bounds=[(1e-3, None), (None, None)]).x
    return [float(slope / spread), float(intercept - slope * mean / spread)]
