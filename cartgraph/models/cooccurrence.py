"""Which products share baskets and sessions more often than chance would have it."""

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
    """Number each event's visit: its session or order, or else its person's day, or else all their undated events."""
    days = np.unique(events.time // DAY, return_inverse=True)[1]
    within = np.where(events.session >= 0, 2 * events.session, 2 * days + 1)
    return np.unique(events.person * (within.max(initial=0) + 1) + within, return_inverse=True)[1]


def visit_matrix(histories: Histories) -> csr_array:
    """Visits by products: 1 where the visit has an event of the product."""
    visit = visits(histories.events)
    shape = (visit.max(initial=-1) + 1, len(histories.products))
    return csr_array((np.ones(len(visit), np.float32), (visit, histories.events.product)), shape).sign()


def baskets(graph: Graph, kind: int) -> csr_array:
    """The `visit_matrix` of one kind of event."""
    return visit_matrix(graph.histories.where(graph.events.kind == kind))


def partners(graph: Graph, kind: int, top: int) -> csr_array:
    """Products by products: each one's `top` partners in baskets (PURCHASE) or sessions (VIEW), scored from 0 to 1.

    In each of its baskets a product has one vote, shared among the others, so a wholesale order says little of any
    one pair. A pair scores the votes that it has beyond what the two products' popularity would bring.
    """
    held = baskets(graph, kind)
    held = held[np.diff(held.indptr) > 1]
    votes = diags_array(1 / (np.diff(held.indptr) - 1), dtype=np.float32) @ held
    counts = held.sum(axis=0)
    shares, scale = counts / max(counts.sum(), 1), 1 / np.sqrt(counts + SHRINK)

    def beyond_chance(row: np.ndarray, column: np.ndarray, together: np.ndarray) -> np.ndarray:
        return off_diagonal(row, column, (together - counts[row] * shares[column]) * scale[row] * scale[column])

    return nearest(held.T.tocsr(), votes, top, beyond_chance)
