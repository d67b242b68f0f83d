"""Group events into visits, and count which products share them."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.columns import Events
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import DAY
from cartgraph.models.nearest import nearest, off_diagonal

# Added to each product's number of baskets, so that two rare products that met once do not look inseparable.
SHRINK = 5


def visits(events: Events) -> np.ndarray:
    """Return a visit number for each event.

    A visit is a session or order, or else one person's day, or else all of a person's undated events.
    """
    days = np.unique(events.time // DAY, return_inverse=True)[1]
    within = np.where(events.session >= 0, 2 * events.session, 2 * days + 1)
    return np.unique(events.person * (within.max(initial=0) + 1) + within, return_inverse=True)[1]


def visit_matrix(histories: Histories) -> csr_array:
    """Return the 0/1 matrix of visits by products."""
    visit = visits(histories.events)
    shape = (visit.max(initial=-1) + 1, len(histories.products))
    return csr_array((np.ones(len(visit), np.float32), (visit, histories.events.product)), shape).sign()


def visit_ages(histories: Histories, now: int) -> np.ndarray:
    """Return the age in days of each row of `visit_matrix`, which is that of its latest event."""
    visit = visits(histories.events)
    ages = np.full(visit.max(initial=-1) + 1, np.inf, np.float32)
    np.minimum.at(ages, visit, histories.ages(now))
    return ages


def partners(graph: Graph, kind: int, top: int) -> csr_array:
    """Return a sparse [products, products] matrix of each product's `top` co-occurring products, scored from 0 to 1.

    They co-occur in orders if `kind` is PURCHASE, and in sessions if it is VIEW.

    TransE learns its also-bought and also-viewed triples from these. In each of its baskets a product has one vote,
    shared among the others, so a wholesale order says little about any one pair. A pair scores the votes that it has
    beyond what the two products' popularity would bring.
    """
    baskets = visit_matrix(graph.histories.where(graph.events.kind == kind))
    baskets = baskets[np.diff(baskets.indptr) > 1]
    votes = diags_array(1 / (np.diff(baskets.indptr) - 1), dtype=np.float32) @ baskets
    counts = baskets.sum(axis=0)
    shares, scale = counts / max(counts.sum(), 1), 1 / np.sqrt(counts + SHRINK)

    def beyond_chance(row: np.ndarray, column: np.ndarray, together: np.ndarray) -> np.ndarray:
        """Return each pair's votes minus those expected by chance, normalised by both products' counts."""
        return off_diagonal(row, column, (together - counts[row] * shares[column]) * scale[row] * scale[column])

    return nearest(baskets.T.tocsr(), votes, top, beyond_chance)
