"""Small models, and a view of the graph, that only the blend uses."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.graph import Graph
from cartgraph.core.histories import Histories
from cartgraph.core.index import Ids
from cartgraph.core.model import Training
from cartgraph.core.settings.section import Section
from cartgraph.models.attributes import attribute_matrix
from cartgraph.models.base import Recommender
from cartgraph.models.cooccurrence import visits
from cartgraph.models.interest import interest
from cartgraph.models.nearest import nearest, off_diagonal, unit_rows

HALF_LIFE = 60
STEPS_AHEAD = 3


class Alike(Recommender[Section]):
    """Products whose attributes and names are like those in the history. It needs no sale to know a product."""

    name = "alike"
    Settings = Section
    stored = ("attributes", "having")

    def _fit(self, graph: Graph, training: Training) -> None:
        self.attributes = attribute_matrix(graph)
        self.having = self.attributes.T.tocsr()

    def scores(self, histories: Histories) -> np.ndarray:
        taste = unit_rows(interest(histories, self.now, HALF_LIFE) @ self.attributes)
        return (taste @ self.having).toarray()


class Next(Recommender[Section]):
    """Where people went straight after the person's last few products."""

    name = "next"
    Settings = Section
    stored = ("onward",)

    def _fit(self, graph: Graph, training: Training) -> None:
        events, size = graph.events, len(graph.products)
        fading = np.exp2(-graph.histories.ages(graph.now) / HALF_LIFE)
        moves = csr_array((size, size), dtype=np.float32)
        for step in range(1, STEPS_AHEAD + 1):
            here, there = events[:-step], events[step:]
            # The lines of one order share a time, and so have no order.
            moved = (here.person == there.person) & (here.time < there.time)
            moves += csr_array((fading[step:][moved] / step, (here.product[moved], there.product[moved])), (size, size))
        shares = csr_array((1 / (moves.sum(axis=1) + 5), (np.arange(size), np.arange(size))))
        self.onward = nearest(shares, moves, 100, off_diagonal)

    def scores(self, histories: Histories) -> np.ndarray:
        return (histories.matrix(0.7 ** moments_since(histories)) @ self.onward).toarray()


def by_visit(graph: Graph) -> Graph:
    """The graph with each order or session as a customer, to learn what goes together at one time."""
    visit, triples = visits(graph.events), graph.triples
    return replace(
        graph,
        customers=Ids(-1 - np.arange(visit.max() + 1)),
        guest=np.ones(visit.max() + 1, bool),
        log=replace(graph.events, person=visit).in_order(),
        triples=triples[np.maximum(triples.subject, triples.object) < graph.first_customer],
    )


def moments_since(histories: Histories) -> np.ndarray:
    """For each event, how many later times its person has events at."""
    events = histories.events
    moment = np.cumsum((np.diff(events.time, prepend=0) != 0) | (np.diff(events.person, prepend=-1) != 0))
    return moment[histories.starts[events.person + 1] - 1] - moment
