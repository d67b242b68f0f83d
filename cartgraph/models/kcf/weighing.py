"""Choose the weights of KCF's parts on events set aside from the training graph."""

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
from cartgraph.models.base import CELLS
from cartgraph.models.interest import interaction_matrix

MOST_PEOPLE = 2000
LENGTH = 10  # the weights maximise NDCG at this length
CANDIDATES = 30  # from each signal
STEPS = (0, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4)
OWN_STEPS = (0, *(sign * 4.0**power for power in range(-1, 6) for sign in (1, -1)))


class Table(NamedTuple):
    features: torch.Tensor  # [people, candidates, signals]
    gains: torch.Tensor  # [people, candidates], over the person's ideal DCG
    closed: torch.Tensor  # [people, candidates]: barred, or named twice


def set_aside(graph: Graph, seed: int) -> tuple[Graph, Histories]:
    """The graph without the last fifth of some customers' events, and those events. Undated ones go at random."""
    rng, events = np.random.default_rng(seed), graph.events
    sizes = np.diff(graph.histories.starts)
    # Those who went furthest come first, for buyers are who the lists are for.
    furthest = np.zeros(len(sizes), np.int8)
    np.maximum.at(furthest, events.person, events.kind)
    able = rng.permutation(np.flatnonzero(sizes >= 2))
    chosen = np.sort(able[np.argsort(-furthest[able], kind="stable")][:MOST_PEOPLE])
    # An undated view and purchase of one product stay together, since either could have come first.
    pair = np.unique(events.person * len(graph.products) + events.product, return_inverse=True)[1]
    order = np.lexsort((rng.random(len(events))[pair], events.time, events.person))
    from_end = np.empty(len(events), np.int64)
    from_end[order] = graph.histories.starts[events.person + 1] - np.arange(len(events))
    held = is_in(events.person, chosen) & (from_end <= np.ceil(sizes[events.person] / 5))
    held |= (events.time == UNDATED) & is_in(pair, pair[held & (events.time == UNDATED)])
    return replace(graph, log=events[~held]), graph.histories.where(held).of(Ids(graph.customers[chosen]))


def best_weights(
    signals: Callable[[Histories], torch.Tensor], known: Histories, later: Histories, weights: tuple[float, ...]
) -> np.ndarray:
    """The weights of `signals`, [parts + 1, people, products], that best rank the `later` events by their `weights`.

    The parts are weighed on untouched products: from the best one alone, one weight changes at a time while that
    helps. The last signal is a person's own products. It moves no other, so it is weighed afterwards, on all.
    """
    size = max(CELLS["cpu"] // len(known.products), 16)
    every, untouched = [], []
    for (_, given), (_, held) in zip(known.batches(size), later.batches(size), strict=True):
        found, gains = signals(given), torch.from_numpy(interaction_matrix(held, UNDATED, weights=weights).toarray())
        touched = found[-1] > 0
        fresh = found.masked_fill(touched, -torch.inf)[:-1].topk(min(CANDIDATES, gains.shape[1])).indices
        own = found[-1:].topk(fresh.shape[2]).indices
        untouched.append(_table(found, gains * ~touched, fresh, touched))
        every.append(_table(found, gains, torch.cat([fresh, own]), torch.zeros_like(touched)))

    parts, quality = len(found) - 1, _ndcg(untouched)
    best = max(np.eye(parts, parts + 1), key=quality)
    for part in [*range(parts)] * 3:
        tried = (np.where(np.arange(parts + 1) == part, step, best) for step in STEPS)
        best = max([best, *(mix / mix.max() for mix in tried if mix.any())], key=quality)
    return max((np.append(best[:-1] / best.sum(), step) for step in OWN_STEPS), key=_ndcg(every))


def _table(signals: torch.Tensor, gains: torch.Tensor, named: torch.Tensor, barred: torch.Tensor) -> Table:
    """The products that any signal named, [signals, people, candidates], side by side for each person."""
    products = named.transpose(0, 1).flatten(1).sort().values
    closed = barred.gather(1, products)
    closed[:, 1:] |= products[:, 1:] == products[:, :-1]
    ideal = _dcg(gains.topk(min(LENGTH, gains.shape[1])).values).clamp(min=1e-9)
    features = signals.gather(2, products.expand(len(signals), -1, -1)).permute(1, 2, 0)
    return Table(features, gains.gather(1, products) * ~closed / ideal[:, None], closed)


def _ndcg(tables: list[Table]) -> Callable[[np.ndarray], float]:
    features, gains, closed = map(torch.cat, zip(*tables, strict=True))

    def total(mix: np.ndarray) -> float:
        scores = (features @ torch.tensor(mix, dtype=torch.float32)).masked_fill_(closed, -torch.inf)
        return float(_dcg(gains.gather(1, scores.topk(min(LENGTH, gains.shape[1])).indices)).sum())

    return total


def _dcg(gains: torch.Tensor) -> torch.Tensor:
    return gains @ (1 / torch.log2(torch.arange(gains.shape[1]) + 2.0))
