"""Short ranked lists that belong to products or categories, held as one table of weighted edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.array_ops import expand_ranges, rank_in_group
from cartgraph.core.data.columns import Columns
from cartgraph.core.data.graph import Graph
from cartgraph.models.kcf.facts import membership_matrix


@dataclass(frozen=True, eq=False)
class Links(Columns):
    """A table of ranked lists, with one row for each listed item, ordered by owner and then by descending score.

    `owner` is the row number of the product or category that a list belongs to, and `target` that of the listed item.
    """

    owner: np.ndarray  # int64
    target: np.ndarray  # int64
    score: np.ndarray  # float32
    shared: np.ndarray  # int64: for co-occurrence links, how many orders or visits hold both products

    @classmethod
    def ranked(
        cls, owner: np.ndarray, target: np.ndarray, score: np.ndarray, shared: np.ndarray | None = None
    ) -> "Links":
        """Sort edges into ranked lists. Of equal scores, the lower target comes first."""
        counts = np.zeros(len(owner)) if shared is None else shared
        links = cls(owner.astype(np.int64), target.astype(np.int64), score.astype(np.float32), counts.astype(np.int64))
        return links[np.lexsort((target, -links.score, owner))]

    @classmethod
    def merged(cls, parts: Sequence["Links"]) -> "Links":
        """Combine tables that have no owner in common."""
        links = cls.joined(parts)
        return links[np.argsort(links.owner, kind="stable")]

    def first(self, most: int) -> "Links":
        """Keep the best `most` links of each owner."""
        return self[rank_in_group(self.owner) < most]

    def of(self, owners: np.ndarray) -> tuple["Links", np.ndarray]:
        """Return these owners' links, and for each link the position in `owners` of its owner."""
        bounds = np.searchsorted(self.owner, np.stack([owners, owners + 1], axis=1).ravel())
        positions, which = expand_ranges(bounds, 2 * np.arange(len(owners)))
        return self[positions], which


def category_ancestors(graph: Graph) -> csr_array:
    """Return the 0/1 matrix of products by the categories that they are in, directly or through a subcategory."""
    within = membership_matrix(graph, "Product", "IN_CATEGORY", "Category")
    parents = membership_matrix(graph, "Category", "SUBCATEGORY_OF", "Category")
    while (wider := (within + within @ parents).sign()).nnz > within.nnz:
        within = wider
    return within


def category_links(graph: Graph, scores: np.ndarray, most: int) -> Links:
    """Rank the available products of each category's subtree by `scores`. Owners are rows of the graph's categories."""
    product, category = category_ancestors(graph).nonzero()
    links = Links.ranked(category, product, scores[product])
    return links[(links.score > 0) & graph.catalogue.available[links.target]].first(most)
