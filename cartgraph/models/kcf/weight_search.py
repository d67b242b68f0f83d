"""Coordinate ascent on NDCG, to choose the weights of KCF's parts on a validation split."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from cartgraph.core.data.array_ops import is_in
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.vocabulary import UNDATED
from cartgraph.models.base import SCORES_PER_BATCH
from cartgraph.models.interest import interaction_matrix

MAX_PEOPLE = 2000
LIST_LENGTH = 10  # the weights maximise NDCG at this length
CANDIDATES = 30  # from each signal
WEIGHT_GRID = (0, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4)
OWN_WEIGHT_GRID = (0, *(sign * 4.0**power for power in range(-1, 6) for sign in (1, -1)))


class CandidateTable(NamedTuple):
    """Each person's candidates, with every signal's score and the relevance gain of each."""

    features: torch.Tensor  # [people, candidates, signals]
    gains: torch.Tensor  # [people, candidates], over the person's ideal DCG
    masked: torch.Tensor  # [people, candidates]: excluded, or proposed twice


def validation_split(graph: Graph, seed: int) -> tuple[Graph, Histories]:
    """Hold out the last fifth of some customers' events, and return the remaining graph and those events.

    Undated events are held out at random.
    """
    rng, events = np.random.default_rng(seed), graph.events
    sizes = np.diff(graph.histories.starts)
    # Buyers are chosen before browsers, since the lists are meant for them.
    strongest_kind = np.zeros(len(sizes), np.int8)
    np.maximum.at(strongest_kind, events.person, events.kind)
    eligible = rng.permutation(np.flatnonzero(sizes >= 2))
    chosen = np.sort(eligible[np.argsort(-strongest_kind[eligible], kind="stable")][:MAX_PEOPLE])
    # An undated view and purchase of one product stay together, since either could have come first.
    pair = np.unique(events.person * len(graph.products) + events.product, return_inverse=True)[1]
    order = np.lexsort((rng.random(len(events))[pair], events.time, events.person))
    from_end = np.empty(len(events), np.int64)
    from_end[order] = graph.histories.starts[events.person + 1] - np.arange(len(events))
    held = is_in(events.person, chosen) & (from_end <= np.ceil(sizes[events.person] / 5))
    held |= (events.time == UNDATED) & is_in(pair, pair[held & (events.time == UNDATED)])
    return replace(graph, log=events[~held]), graph.histories.where(held).of(Ids(graph.customers[chosen]))


def best_weights(
    signals: Callable[[Histories], torch.Tensor], known: Histories, targets: Histories, weights: tuple[float, ...]
) -> np.ndarray:
    """Return the weight for each signal with which their weighted sum ranks the held-out `targets` best, by NDCG.

    `signals` scores a batch of the `known` histories, as [parts + 1, people, products]. `weights` is the relevance of a
    target by its kind of event.

    The parts are weighted on products new to each person, by coordinate ascent from the best single part. The last
    signal marks a person's own products. It reorders no others, so its weight is chosen afterwards, on all products.
    """
    size = max(SCORES_PER_BATCH["cpu"] // len(known.products), 16)
    every, untouched = [], []
    for (_, given), (_, held) in zip(known.batches(size), targets.batches(size), strict=True):
        found, gains = signals(given), torch.from_numpy(interaction_matrix(held, UNDATED, weights=weights).toarray())
        touched = found[-1] > 0
        fresh = found.masked_fill(touched, -torch.inf)[:-1].topk(min(CANDIDATES, gains.shape[1])).indices
        own = found[-1:].topk(fresh.shape[2]).indices
        untouched.append(_candidate_table(found, gains * ~touched, fresh, touched))
        every.append(_candidate_table(found, gains, torch.cat([fresh, own]), torch.zeros_like(touched)))

    parts, quality = len(found) - 1, _ndcg_objective(untouched)
    best = max(np.eye(parts, parts + 1), key=quality)
    for part in [*range(parts)] * 3:
        tried = (np.where(np.arange(parts + 1) == part, step, best) for step in WEIGHT_GRID)
        best = max([best, *(mix / mix.max() for mix in tried if mix.any())], key=quality)
    return max((np.append(best[:-1] / best.sum(), step) for step in OWN_WEIGHT_GRID), key=_ndcg_objective(every))


def _candidate_table(
    signals: torch.Tensor, gains: torch.Tensor, proposed: torch.Tensor, excluded: torch.Tensor
) -> CandidateTable:
    """Build the table of each person's candidates, which are the products that any signal proposed.

    `signals` holds scores, as [signals, people, products], and `proposed` product rows, as [signals, people,
    candidates]. The relevance `gains` and the mask `excluded` are [people, products].
    """
    products = proposed.transpose(0, 1).flatten(1).sort().values
    masked = excluded.gather(1, products)
    masked[:, 1:] |= products[:, 1:] == products[:, :-1]
    ideal = _dcg(gains.topk(min(LIST_LENGTH, gains.shape[1])).values).clamp(min=1e-9)
    features = signals.gather(2, products.expand(len(signals), -1, -1)).permute(1, 2, 0)
    return CandidateTable(features, gains.gather(1, products) * ~masked / ideal[:, None], masked)


def _ndcg_objective(tables: list[CandidateTable]) -> Callable[[np.ndarray], float]:
    """Return the function from the signals' weights to the summed NDCG of these people's lists."""
    features, gains, masked = map(torch.cat, zip(*tables, strict=True))

    def total(mix: np.ndarray) -> float:
        """Return the summed NDCG of the lists that these weights give."""
        scores = (features @ torch.tensor(mix, dtype=torch.float32)).masked_fill_(masked, -torch.inf)
        return float(_dcg(gains.gather(1, scores.topk(min(LIST_LENGTH, gains.shape[1])).indices)).sum())

    return total


def _dcg(gains: torch.Tensor) -> torch.Tensor:
    """Return the discounted cumulative gain of each row of gains, which are in order of rank."""
    return gains @ (1 / torch.log2(torch.arange(gains.shape[1]) + 2.0))
