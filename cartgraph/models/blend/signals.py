"""Small models, and a view of the graph, that only the blend uses."""

from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.attributes import attribute_matrix
from cartgraph.models.base import Recommender
from cartgraph.models.cooccurrence import visit_matrix, visits
from cartgraph.models.interest import interaction_matrix, popularity, strengths
from cartgraph.models.nearest import nearest, off_diagonal, unit_rows
from cartgraph.models.sparse import SparseRecommender

HALF_LIFE = 60
STEPS_AHEAD = 3


class ContentBased(Recommender[Section]):
    """Products whose attributes and names are like those in the history. It needs no sale to know a product."""

    name = "alike"
    Settings = Section
    stored = ("attributes",)

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        self.attributes = attribute_matrix(graph)

    def customer_embeddings(self, histories: Histories) -> np.ndarray:
        """[attributes, people], with unit columns."""
        return unit_rows(interaction_matrix(histories, self.now, HALF_LIFE) @ self.attributes).T.toarray(order="C")

    def scores(self, histories: Histories) -> np.ndarray:
        return self.scores_over(self.customer_embeddings(histories), slice(None))

    def scores_over(self, customer_embeddings: np.ndarray, products: np.ndarray | slice) -> np.ndarray:
        return torch.from_numpy(self.attributes[products] @ customer_embeddings).T.contiguous().numpy()

    def scores_at(self, customer_embeddings: np.ndarray, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        theirs = self.attributes[product].tocoo()
        return np.bincount(theirs.row, theirs.data * customer_embeddings[theirs.col, person[theirs.row]], len(product))


class MarkovTransitions(SparseRecommender[Section]):
    """Where people went straight after the person's last few products."""

    name = "next"
    Settings = Section
    stored = ("popularity", "onward")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        events, size = graph.events, len(graph.products)
        fading = np.exp2(-graph.histories.ages(graph.now) / HALF_LIFE)
        moves = csr_array((size, size), dtype=np.float32)
        for step in range(1, STEPS_AHEAD + 1):
            here, there = events[:-step], events[step:]
            # The lines of one order share a time, and so have no order.
            moved = (here.person == there.person) & (here.time < there.time)
            moves += csr_array((fading[step:][moved] / step, (here.product[moved], there.product[moved])), (size, size))
        shares = diags_array(1 / (moves.sum(axis=1) + 5), format="csr")
        self.onward, self.popularity = nearest(shares, moves, 100, off_diagonal), popularity(graph)

    def sparse_scores(self, histories: Histories) -> csr_array:
        return histories.matrix(0.7 ** moments_since(histories)) @ self.onward


class Cooccurrence(SparseRecommender[Section]):
    """What has lately shared a visit with one of the person's products, beyond chance.

    The other inputs add a person's products up. This takes a mean of cubes, in which one close partner counts most.
    """

    name = "partners"
    Settings = Section
    stored = ("popularity", "cubes")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        held = visit_matrix(graph.histories)
        sizes, ages = np.diff(held.indptr), np.zeros(held.shape[0])
        ages[visits(graph.events)] = graph.histories.ages(graph.now)
        weights = ((0.1 + np.exp2(-ages / 21)) / np.sqrt(sizes) * (sizes > 1)).astype(np.float32)
        votes = diags_array(weights) @ held
        totals = votes.sum(axis=0)
        prior, shares = np.median(totals[totals > 0]) / 2 if totals.any() else 1, totals / (weights.sum() or 1)

        def beyond_chance(row: np.ndarray, column: np.ndarray, together: np.ndarray) -> np.ndarray:
            return off_diagonal(row, column, (together - totals[row] * shares[column]) / (totals[row] + prior))

        self.cubes, self.popularity = nearest(held.T.tocsr(), votes, 100, beyond_chance).power(3), popularity(graph)

    def sparse_scores(self, histories: Histories) -> csr_array:
        weights = 0.8 ** np.minimum(moments_since(histories), 10) * strengths(histories, self.now, HALF_LIFE)
        found = unit_rows(histories.matrix(weights), order=1) @ self.cubes
        found.data **= 1 / 3
        return found


def by_visit(graph: Graph) -> Graph:
    """The graph with each order or session as a customer, to learn what goes together at one time."""
    visit, triples = visits(graph.events), graph.triples
    return replace(
        graph,
        customers=Ids(-1 - np.arange(visit.max() + 1)),
        guest=np.ones(visit.max() + 1, bool),
        log=replace(graph.events, person=visit).in_order(),
        triples=triples[np.maximum(triples.subject, triples.object) < graph.first_customer],
        hidden=None,  # those pairs name customers
    )


def moments_since(histories: Histories) -> np.ndarray:
    """For each event, how many later times its person has events at."""
    events = histories.events
    moment = np.cumsum((np.diff(events.time, prepend=0) != 0) | (np.diff(events.person, prepend=-1) != 0))
    return moment[histories.starts[events.person + 1] - 1] - moment
