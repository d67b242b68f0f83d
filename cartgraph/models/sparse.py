"""The base class of models that score only some products for each person."""

from abc import abstractmethod

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.histories import Histories
from cartgraph.models.base import Recommender, S
from cartgraph.models.interest import with_ties_broken


class SparseRecommender(Recommender[S]):
    """A model with sparse scores. Popularity orders the products that it leaves at zero."""

    popularity: np.ndarray  # orders the rest

    @abstractmethod
    def sparse_scores(self, histories: Histories) -> csr_array:
        """Return a new [people, products] matrix of positive scores."""

    def scores(self, histories: Histories) -> np.ndarray:
        """Return the sparse scores as a dense array, with popularity breaking ties."""
        return with_ties_broken(self.sparse_scores(histories), self.popularity)
