"""The base of models that have an opinion of only some products for each person."""

from abc import abstractmethod

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.histories import Histories
from cartgraph.models.base import Recommender, S
from cartgraph.models.interest import with_ties_broken


class SparseRecommender(Recommender[S]):
    popularity: np.ndarray  # orders the rest

    @abstractmethod
    def sparse_scores(self, histories: Histories) -> csr_array:
        """A new matrix of people by products, with positive scores."""

    def scores(self, histories: Histories) -> np.ndarray:
        return with_ties_broken(self.sparse_scores(histories), self.popularity)
