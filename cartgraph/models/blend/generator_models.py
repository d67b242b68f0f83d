"""The models that only the blend uses, as candidate generators."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.attributes import attribute_matrix
from cartgraph.models.base import Recommender
from cartgraph.models.blend.history_features import positions
from cartgraph.models.blend.product_features import has_events, impute_unsold
from cartgraph.models.cooccurrence import visit_matrix, visits
from cartgraph.models.interest import interaction_matrix, popularity, strengths
from cartgraph.models.nacf.model import Nacf
from cartgraph.models.nearest import nearest, off_diagonal, unit_rows
from cartgraph.models.sparse import SparseRecommender

HALF_LIFE = 60
STEPS_AHEAD = 3


class BlendNacf(Nacf):
    """NACF as one of the blend's candidate generators.

    It trains on a shorter schedule, since the blend refits it for every fold. Products with no events get a bias
    imputed from the products that share their attributes.
    """

    patience, decay_share = 3, 0.3

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Fit NACF, impute the bias of the products with no events, and move scoring to the CPU."""
        super()._fit(graph, options)
        self.bias = impute_unsold(self.bias, has_events(graph), attribute_matrix(graph))
        self.device = torch.device("cpu")  # where the rest of the blend scores
        self._build_scorer()

    def _train_with_early_stopping(self, *arguments: Any) -> int:
        """Run early stopping and return its epochs. The "next" objective skips it: its few epochs do not overfit."""
        return 0 if self.objective == "next" else super()._train_with_early_stopping(*arguments)


class ContentBased(Recommender[Section]):
    """Content-based filtering: the cosine between the TF-IDF vectors of a history and a product.

    It can score products that have no events.
    """

    name = "content"
    Settings = Section
    stored = ("attributes",)

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Build the products' TF-IDF attribute vectors."""
        self.attributes = attribute_matrix(graph)

    def profiles(self, histories: Histories) -> np.ndarray:
        """Return [attributes, people]: the recency-weighted sum of each person's products, with unit columns."""
        return unit_rows(interaction_matrix(histories, self.now, HALF_LIFE) @ self.attributes).T.toarray(order="C")

    def scores(self, histories: Histories) -> np.ndarray:
        """Return the cosine between each person's profile and each product, as [people, products]."""
        return (self.attributes @ self.profiles(histories)).T


class MarkovTransitions(SparseRecommender[Section]):
    """A first-order Markov chain, which scores the products that people chose soon after the person's latest ones."""

    name = "transitions"
    Settings = Section
    stored = ("popularity", "transitions")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Estimate transition probabilities from recent moves between products, up to STEPS_AHEAD events apart."""
        events, size = graph.events, len(graph.products)
        recency = np.exp2(-graph.histories.ages(graph.now) / HALF_LIFE)
        moves = csr_array((size, size), dtype=np.float32)
        for step in range(1, STEPS_AHEAD + 1):
            before, after = events[:-step], events[step:]
            # The lines of one order share a time, and so have no order.
            moved = (before.person == after.person) & (before.time < after.time)
            moves += csr_array(
                (recency[step:][moved] / step, (before.product[moved], after.product[moved])), (size, size)
            )
        shares = diags_array(1 / (moves.sum(axis=1) + 5), format="csr")
        self.transitions, self.popularity = nearest(shares, moves, 100, off_diagonal), popularity(graph)

    def sparse_scores(self, histories: Histories) -> csr_array:
        """Return the transition probabilities from each person's products, the latest weighing most."""
        return histories.matrix(0.7 ** positions(histories)) @ self.transitions


class CooccurrenceAboveChance(SparseRecommender[Section]):
    """Item-to-item co-occurrence in recent visits, less what popularity alone would bring.

    A person's products are pooled by a cubic mean, in which one close partner counts for more than many loose ones.
    """

    name = "co-occurrence"
    Settings = Section
    stored = ("popularity", "cubes")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Find each product's top partners by co-occurrence above chance, and store their scores cubed."""
        contents = visit_matrix(graph.histories)
        sizes, ages = np.diff(contents.indptr), np.zeros(contents.shape[0])
        ages[visits(graph.events)] = graph.histories.ages(graph.now)
        weights = ((0.1 + np.exp2(-ages / 21)) / np.sqrt(sizes) * (sizes > 1)).astype(np.float32)
        votes = diags_array(weights) @ contents
        totals = votes.sum(axis=0)
        prior, shares = np.median(totals[totals > 0]) / 2 if totals.any() else 1, totals / (weights.sum() or 1)

        def beyond_chance(row: np.ndarray, column: np.ndarray, together: np.ndarray) -> np.ndarray:
            """Return each pair's co-occurrence above chance, as a smoothed share of the row's visits."""
            return off_diagonal(row, column, (together - totals[row] * shares[column]) / (totals[row] + prior))

        self.cubes, self.popularity = nearest(contents.T.tocsr(), votes, 100, beyond_chance).power(3), popularity(graph)

    def sparse_scores(self, histories: Histories) -> csr_array:
        """Return the recency-weighted cubic mean of the partner scores of each person's products."""
        weights = 0.8 ** np.minimum(positions(histories), 10) * strengths(histories, self.now, HALF_LIFE)
        found = unit_rows(histories.matrix(weights), order=1) @ self.cubes
        found.data **= 1 / 3
        return found
