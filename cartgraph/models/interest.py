"""Implicit feedback: event weights with time decay, the interaction matrix, and popularity."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import EVENT_WEIGHTS

# A setting: the days after which an event counts half.
HalfLife = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# Popularity times this is added to a score: enough to order equal scores, and so to fill a short list.
TIE_BREAK = 1e-6


def strengths(
    histories: Histories, now: int, half_life: float | None, weights: tuple[float, ...] = EVENT_WEIGHTS
) -> np.ndarray:
    """Return each event's weight by its kind, halved for every `half_life` days of its age."""
    values = np.asarray(weights, np.float32)[histories.events.kind]
    return values if half_life is None else values * np.exp2(-histories.ages(now) / half_life)


def interaction_matrix(
    histories: Histories, now: int, half_life: float | None = None, weights: tuple[float, ...] = EVENT_WEIGHTS
) -> csr_array:
    """Return the sparse [people, products] matrix of implicit feedback (KCF's eq. 4).

    A cell sums the `strengths` of the pair's last view, last cart and last purchase.
    """
    events = histories.events
    keys = (events.person * len(histories.products) + events.product) * len(weights) + events.kind
    last = np.zeros(len(events), bool)
    last[::-1][np.unique(keys[::-1], return_index=True)[1]] = True
    matrix = histories.matrix(strengths(histories, now, half_life, weights) * last)
    matrix.eliminate_zeros()
    return matrix


def popularity(graph: Graph, half_life: float | None = None, weights: tuple[float, ...] = EVENT_WEIGHTS) -> np.ndarray:
    """Return each product's log popularity, scaled to lie between 0 and 1."""
    totals = np.log1p(interaction_matrix(graph.histories, graph.now, half_life, weights).sum(axis=0))
    return totals / (totals.max() or 1)


def with_ties_broken(scores: csr_array | np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """Return one batch's scores as a dense array, in which the more popular of two equal products comes first."""
    dense = scores if isinstance(scores, np.ndarray) else scores.toarray()
    dense += TIE_BREAK * popularity
    return dense
