"""Short ranked lists that hang off products or categories."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from cartgraph.core.data.array_ops import expand_ranges, rank_in_group
from cartgraph.core.data.columns import Columns
from cartgraph.core.data.graph import Graph
from cartgraph.models.cooccurrence import baskets, partners
from cartgraph.models.kcf.facts import membership_matrix

PRODUCTS_A_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Links(Columns):
    """Ordered by owner, and then from the best target down."""

    owner: np.ndarray  # int64
    target: np.ndarray  # int64
    score: np.ndarray  # float32
    shared: np.ndarray  # int64: for partners, the baskets or sessions that hold both

    @classmethod
    def ranked(
        cls, owner: np.ndarray, target: np.ndarray, score: np.ndarray, shared: np.ndarray | None = None
    ) -> "Links":
        counts = np.zeros(len(owner)) if shared is None else shared
        links = cls(owner.astype(np.int64), target.astype(np.int64), score.astype(np.float32), counts.astype(np.int64))
        return links[np.lexsort((target, -links.score, owner))]

    def first(self, most: int) -> "Links":
        return self[rank_in_group(self.owner) < most]

    def of(self, owners: np.ndarray) -> tuple["Links", np.ndarray]:
        """These owners' links, and for each link which of `owners` it belongs to."""
        bounds = np.searchsorted(self.owner, np.stack([owners, owners + 1], axis=1).ravel())
        positions, which = expand_ranges(bounds, 2 * np.arange(len(owners)))
        return self[positions], which


def partner_links(graph: Graph, kind: int, most: int) -> Links:
    """What shares baskets (PURCHASE) or sessions (VIEW) with each product, among the available products."""
    scores = partners(graph, kind, most)
    held = baskets(graph, kind)
    holders, wanted = held.T.tocsr(), scores.sign()
    bounds = [*range(0, len(graph.products), PRODUCTS_A_BLOCK), len(graph.products)]
    shared = csr_array(vstack([(holders[a:b] @ held).multiply(wanted[a:b]) for a, b in pairwise(bounds)]))
    scores.sort_indices()
    shared.sort_indices()  # the same cells, so now in the same order
    cells = scores.tocoo()
    links = Links.ranked(cells.row, cells.col, cells.data, shared.data)
    return links[graph.catalogue.available[links.target]]


def category_links(graph: Graph, scores: np.ndarray, most: int) -> Links:
    """The best available products in each category's subtree. Owners are rows of the graph's categories."""
    within = membership_matrix(graph, "Product", "IN_CATEGORY", "Category")
    parents = membership_matrix(graph, "Category", "SUBCATEGORY_OF", "Category")
    while (wider := (within + within @ parents).sign()).nnz > within.nnz:
        within = wider
    product, category = within.nonzero()
    links = Links.ranked(category, product, scores[product])
    return links[(links.score > 0) & graph.catalogue.available[links.target]].first(most)
