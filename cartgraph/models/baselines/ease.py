"""EASE (Steck, 2019): a ridge regression of each product on all the others, in closed form."""

import numpy as np
from pydantic import Field
from scipy.linalg.lapack import spotrf, spotri

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.errors import ModelError
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.memory import require_memory
from cartgraph.core.settings.section import Section
from cartgraph.models.base import Recommender
from cartgraph.models.interest import HalfLife, interaction_matrix, popularity, with_ties_broken


class EaseSettings(Section):
    """The settings of `ease`: how many products it covers, its ridge penalty and its half-life in days."""

    # The weights are dense, 4 bytes for each pair of products, so only the most popular ones take part.
    products: int = Field(8000, ge=1, le=40_000)
    # The ridge penalty, in units of the mean history's squared length: longer histories bring more chance overlaps.
    l2: float = Field(8, gt=0, allow_inf_nan=False)
    half_life: HalfLife | None = None


class Ease(Recommender[EaseSettings]):
    """A linear item-to-item model: a person's scores are their interaction vector times a dense weight matrix."""

    name = "ease"
    Settings = EaseSettings
    stored = ("popularity", "covered", "weights")

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        """Solve for the item-to-item weights of the most popular products, by inverting their Gram matrix."""
        matrix = interaction_matrix(graph.histories, self.now, self.settings.half_life)
        self.popularity = popularity(graph)
        totals = matrix.sum(axis=0)
        size = np.clip(np.count_nonzero(totals), 1, self.settings.products)
        require_memory(
            3 * 4 * float(size) ** 2, "Training ease", "lower products under [models.ease] in cartgraph.toml"
        )
        self.covered = np.sort(np.argsort(-totals, kind="stable")[:size])
        matrix = matrix[:, self.covered]
        gram = (matrix.T @ matrix).toarray(order="F")
        penalty = self.settings.l2 * gram.trace() / max(np.count_nonzero(np.diff(matrix.indptr)), 1)
        gram[np.diag_indices_from(gram)] += penalty or 1
        inverse = _invert(gram)
        inverse /= -inverse.diagonal()
        np.fill_diagonal(inverse, 0)
        self.weights = inverse

    def covered_scores(self, histories: Histories) -> np.ndarray:
        """Return scores of shape [people, covered products], for the popular products that have weights."""
        return interaction_matrix(histories, self.now, self.settings.half_life)[:, self.covered] @ self.weights

    def scores(self, histories: Histories) -> np.ndarray:
        """Return [people, products] scores. Products without weights score 0, and popularity breaks ties."""
        found = self.covered_scores(histories)
        if len(self.covered) < len(self.products):
            found, covered = np.zeros((len(histories), len(self.products)), np.float32), found
            found[:, self.covered] = covered
        return with_ties_broken(found, self.popularity)


def _invert(gram: np.ndarray) -> np.ndarray:
    """Invert a positive definite matrix by Cholesky factorisation, in half the work of a general inverse.

    `gram` is overwritten.
    """
    factor, failed = spotrf(gram, overwrite_a=True)
    if failed:
        raise ModelError("The l2 setting of ease is too small for this data; raise it.")
    upper, _ = spotri(factor, overwrite_c=True)
    upper[np.diag_indices_from(upper)] /= 2
    return np.add(upper, upper.T, order="C")
