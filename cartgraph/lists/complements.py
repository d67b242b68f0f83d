"""The "bought together" and "also viewed" lists, ranked by a multinomial logit that is fitted on the shop's own log.

The model predicts which of an anchor's candidates is in the rest of an order, or is opened next in a visit. It learns
its weights by predicting the log's last weeks from everything before them. Two rules then hold whatever the weights
are: a pair with few shared baskets never outranks one with enough, and no product is in more than a small share of the
lists. The anchor is the product whose page it is, and its partners are the products listed there.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.array_ops import rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import DAY, PURCHASE, UNDATED, VIEW
from cartgraph.lists.links import Links
from cartgraph.lists.pair_features import FEATURES, CandidatePairs, Cooccurrences, page_transitions
from cartgraph.models.attributes import attribute_matrix
from cartgraph.models.cooccurrence import visit_matrix

LEARNED, COOCCURRENCE = "learned", "co-occurrence"
# The two kinds of product page that this module ranks, and the events that each is about.
PAGE_EVENTS = {"together": PURCHASE, "also_viewed": VIEW}

# The mean of the weights' Gaussian prior, which is all that a very small shop has to go by.
PRIOR_WEIGHTS = {
    "shared baskets": 0.2,
    "recent shared baskets": 0.5,
    "candidate's baskets": -0.2,
    "candidate's recent baskets": -0.3,
    "candidate's latest baskets": 0.3,
    "shared people": 0.3,
    "shared attributes": 1.0,
    "price distance": -0.1,
    "recently opened next": 0.2,
    "lately opened next": 0.3,
    "recently opened before": 0.1,
}
# The cosine of the recommender's embeddings has a fixed weight, because they have seen the held-out baskets.
EMBEDDING_WEIGHTS = {PURCHASE: 0.4, VIEW: 2.0}
PRIOR_PRECISION = 40  # against a log-likelihood to which each held-out basket adds one observation
# The weights are fitted on the last four weeks, or on the last fifth of the events if that is shorter.
TRAINING_WINDOW, MAX_TRAINING_SHARE = 28 * DAY, 0.2
TRAINING_ANCHORS = 1024
# Views follow the shop's current menus and banners, so one is far from an independent observation.
TRANSITION_WEIGHT = 0.05
ANCHORS_PER_BLOCK = 512

MIN_SUPPORT = 3  # a pair with fewer shared baskets may be a coincidence
# A product may be in this share of the lists, or in so many times as many lists as an average product, if that is more.
MAX_EXPOSURE_SHARE, MAX_EXPOSURE_FACTOR = 0.05, 4
# Added to an anchor's number of baskets, so that a share measured on very few of them counts for little.
SHRINKAGE = 10


def complement_links(
    graph: Graph,
    kind: int,
    depth: int,
    length: int,
    rankers: Sequence[str] = (LEARNED,),
    anchors: np.ndarray | None = None,
    kept: Links | None = None,
    embeddings: np.ndarray | None = None,
) -> dict[str, Links]:
    """Rank up to `depth` available partners of each anchor, in orders (PURCHASE) or in visits (VIEW).

    Returns the links of each of `rankers`: LEARNED, or COOCCURRENCE, which is the baseline of counting recent shared
    baskets. A score is the estimated probability that the partner comes next, so the scores of a cart's products add
    up. `length` is how many links of each product are shown, and `anchors` defaults to every product. `kept` are
    other anchors' links from an earlier ranking, which are returned with the new ones. `embeddings` are the
    recommender's, with a unit row per product.
    """
    attributes = attribute_matrix(graph)
    counted = np.array([name == "recent shared baskets" for name in FEATURES], float)
    weights = {name: fit_weights(graph, kind, attributes) if name == LEARNED else counted for name in rankers}
    statistics = Cooccurrences(graph.histories, graph.now, kind, attributes, graph.catalogue.price)
    paired = np.flatnonzero(statistics.counts)
    blocks: dict[str, list[Links]] = {name: [] if kept is None else [kept] for name in rankers}
    for pairs in _candidate_blocks(statistics, paired if anchors is None else np.intersect1d(paired, anchors)):
        pairs = pairs[graph.catalogue.available[pairs.candidate]]
        confidence = statistics.counts[pairs.anchor] / (statistics.counts[pairs.anchor] + SHRINKAGE)
        for name in rankers:
            logits = pairs.features @ weights[name]
            if name == LEARNED and embeddings is not None:
                logits += EMBEDDING_WEIGHTS[kind] * np.vecdot(embeddings[pairs.anchor], embeddings[pairs.candidate])
            scores = _demote_coincidences(pairs, confidence * _softmax(logits, pairs.anchor))
            blocks[name].append(Links.ranked(pairs.anchor, pairs.candidate, scores, pairs.shared).first(depth))
    return {name: _limit_exposure(Links.merged(blocks[name]), statistics.counts, length) for name in rankers}


def fit_weights(graph: Graph, kind: int, attributes: csr_array) -> np.ndarray:
    """Fit the multinomial logit, and return the maximum a posteriori weight of each of `FEATURES`.

    It learns to predict held-out orders (`kind` is PURCHASE) or visits (VIEW) from the rest of the log.
    """
    prior = np.array([PRIOR_WEIGHTS[name] for name in FEATURES])
    past, now, held_out = _training_split(graph, kind)
    labels = _label_matrix(held_out, kind)  # [products, products]
    totals = labels.sum(axis=1)
    anchors = np.sort(np.argsort(-totals, kind="stable")[: min(TRAINING_ANCHORS, np.count_nonzero(totals))])
    statistics = Cooccurrences(past, now, kind, attributes, graph.catalogue.price)
    pairs = CandidatePairs.joined(list(_candidate_blocks(statistics, anchors)))
    if not len(pairs):
        return prior
    observed, features = labels[pairs.anchor, pairs.candidate], pairs.features.astype(float)
    observations = np.bincount(pairs.anchor, observed)[pairs.anchor]  # of each pair's anchor

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log posterior of the weights, and its gradient."""
        predicted, drift = _softmax(features @ weights, pairs.anchor), weights - prior
        loss = PRIOR_PRECISION * drift @ drift / 2 - observed @ np.log(predicted + 1e-30)
        return loss, PRIOR_PRECISION * drift + (observations * predicted - observed) @ features

    # More co-occurrence may never lower a score.
    bounds = [(0 if weight > 0 else None, None) for weight in prior]
    return minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds).x


def _training_split(graph: Graph, kind: int) -> tuple[Histories, int, Histories]:
    """Return the events to compute features from, their present time, and the held-out events of this kind.

    The split is by time, or by person if times do not divide the log.
    """
    histories, events = graph.histories, graph.events
    times = events.time[(events.kind == kind) & (events.time != UNDATED)]
    now, held = graph.now, events.person % round(1 / MAX_TRAINING_SHARE) == 0
    if len(times) and times.min() < times.max():
        now = int(max(graph.now - TRAINING_WINDOW, np.quantile(times, 1 - MAX_TRAINING_SHARE, method="higher")))
        held = events.time >= now
    return histories.where(~held), now, histories.where(held & (events.kind == kind))


def _label_matrix(held_out: Histories, kind: int) -> csr_array:
    """Return the training labels: a [products, products] matrix of weighted counts in the held-out events.

    For views with times, a cell counts how often the column's page was opened right after the row's. Otherwise it
    counts the baskets that hold both products, and large baskets count for less.
    """
    if kind == VIEW and (transitions := page_transitions(held_out)).size:
        before, after = held_out.events.product[transitions]
        return csr_array((np.full(len(before), TRANSITION_WEIGHT), (before, after)), (len(held_out.products),) * 2)
    baskets = visit_matrix(held_out)
    sizes = np.diff(baskets.indptr)
    usable = (sizes > 1) & (sizes <= 100)  # a larger basket has a great many pairs, and next to no weight on any
    baskets, sizes = baskets[usable], sizes[usable]
    return (baskets.T @ diags_array(1 / (sizes * np.minimum(sizes - 1, 10))) @ baskets).tocsr()


def _candidate_blocks(statistics: Cooccurrences, anchors: np.ndarray) -> Iterator[CandidatePairs]:
    """Yield the anchors' candidate pairs a block of anchors at a time, to bound memory."""
    return map(statistics.candidates, np.array_split(anchors, len(anchors) // ANCHORS_PER_BLOCK + 1))


def _softmax(logits: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """Normalise the logits within each anchor's candidates."""
    odds = np.exp(np.clip(logits, -300, 300))
    return odds / np.bincount(anchor, odds)[anchor]


def _demote_coincidences(pairs: CandidatePairs, scores: np.ndarray) -> np.ndarray:
    """Return scores in which pairs with fewer than MIN_SUPPORT shared baskets rank below their anchor's other pairs.

    Their scores are scaled down just enough for that, and keep their order.
    """
    weak, width = pairs.shared < MIN_SUPPORT, pairs.anchor.max(initial=0) + 1
    lowest_supported, highest_weak = np.full(width, np.inf), np.full(width, 1e-30)
    np.minimum.at(lowest_supported, pairs.anchor[~weak], scores[~weak])
    np.maximum.at(highest_weak, pairs.anchor[weak], scores[weak])
    return scores * np.where(weak, np.minimum(0.99 * lowest_supported / highest_weak, 1)[pairs.anchor], 1)


def _limit_exposure(links: Links, basket_counts: np.ndarray, length: int) -> Links:
    """Return the links with no product in too many of the shown lists, which are the first `length` of each anchor.

    A product over the limit stays only in the lists of the anchors whose baskets hold it most often. Removing one
    product moves the next one up, so this repeats until none is over the limit.
    """
    lists = np.count_nonzero(rank_in_group(links.owner) == 0)
    limit = int(max(MAX_EXPOSURE_SHARE * lists, MAX_EXPOSURE_FACTOR * length))
    while True:
        shown = rank_in_group(links.owner) < length
        overexposed = np.bincount(links.target[shown], minlength=len(basket_counts)) > limit
        if not overexposed.any():
            return links
        rows = np.flatnonzero(overexposed[links.target])
        affinity = links.shared[rows] / (basket_counts[links.owner[rows]] + SHRINKAGE)
        rows = rows[np.lexsort((-affinity, ~shown[rows], links.target[rows]))]
        kept = np.ones(len(links), bool)
        kept[rows[rank_in_group(links.target[rows]) >= limit]] = False
        links = links[kept]
