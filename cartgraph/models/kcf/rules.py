"""KCF's association rules between categories, and the matching score (section 3.4)."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from cartgraph.core.data.array_ops import is_in
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.vocabulary import CART, PURCHASE, VIEW
from cartgraph.models.base import Recommender
from cartgraph.models.cooccurrence import visit_matrix
from cartgraph.models.interest import interaction_matrix, popularity, with_ties_broken
from cartgraph.models.kcf.facts import membership_matrix
from cartgraph.models.kcf.settings import RulesSettings
from cartgraph.models.nearest import nearest, off_diagonal, unit_rows


class Rules(Recommender[RulesSettings]):
    """Ranks products by association rules from the person's categories to theirs.

    In a catalogue with no categories, each product is its own category.
    """

    name = "rules"
    Settings = RulesSettings
    stored = ("popularity", "categories", "degrees")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Mine the association rules, and store their degrees as a matrix of categories by categories."""
        self.popularity = popularity(graph, weights=self.settings.weights)
        categories = _categories(graph)
        if not categories.nnz:
            categories = eye_array(len(self.products), dtype=np.float32, format="csr")
        rules, size = _rules(graph, categories, self.settings), categories.shape[1]
        # P of eq. 5. A category goes with itself as strongly as any purchase rule.
        degrees = csr_array((rules["degree"], (rules["source"], rules["target"])), (size, size))
        self.degrees = (degrees + self.settings.purchase * eye_array(size)).astype(np.float32)
        self.categories = unit_rows(categories, order=1)

    def scores(self, histories: Histories) -> np.ndarray:
        """Score each product by the association rules that lead from the person's categories to the product's.

        Each rule counts by its degree, which is the weight of the kind of event that it was mined from.
        """
        preferences = interaction_matrix(histories, self.now, self.settings.half_life, self.settings.weights)
        matching = unit_rows(preferences @ self.categories, order=1) @ self.degrees
        return with_ties_broken(matching @ self.categories.T, self.popularity)


def category_rules(graph: Graph, settings: RulesSettings | None = None) -> pd.DataFrame:
    """Mine the association rules between categories: `source`, `target`, `support`, `confidence` and `degree`."""
    rules, ids = _rules(graph, _categories(graph), settings or RulesSettings()), graph.labelled["Category"][1]
    return rules.assign(source=ids[rules["source"]], target=ids[rules["target"]])


def apriori(transactions: csr_array, settings: RulesSettings) -> pd.DataFrame:
    """Mine association rules with Apriori from a 0/1 matrix of transactions by items.

    Returns a table of `source`, `target`, `support` and `confidence`. Each side has one item, since eq. 5 uses no
    longer rules.
    """
    total, counts = max(transactions.shape[0], 1), transactions.sum(axis=0).astype(float)

    def frequent(count: np.ndarray) -> np.ndarray:
        """Return which counts reach the minimum support."""
        return (count / total >= settings.support) & (count >= settings.least_count)

    def confident(row: np.ndarray, column: np.ndarray, together: np.ndarray) -> np.ndarray:
        """Return each pair's count if it has enough support and confidence, and otherwise 0."""
        together = together.astype(float)
        return off_diagonal(
            row, column, together * (frequent(together) & (together / counts[row] >= settings.confidence))
        )

    # Apriori's pruning: only frequent items can make a frequent pair.
    pruned = transactions.multiply(frequent(counts)).tocsr()
    pruned.eliminate_zeros()
    found = nearest(pruned.T.tocsr(), pruned, settings.most_rules, confident).tocoo()
    together = found.data.astype(float)
    return pd.DataFrame(
        {
            "source": found.row,
            "target": found.col,
            "support": together / total,
            "confidence": together / counts[found.row],
        }
    )


def _rules(graph: Graph, categories: csr_array, settings: RulesSettings) -> pd.DataFrame:
    """Return the association rules mined from orders, from abandoned carts and from viewing sessions.

    A rule's `degree` is the weight of the kind of event that it came from. One found in several keeps the highest.
    """
    events, found = graph.events, []
    pair = events.person * len(graph.products) + events.product
    abandoned = ~is_in(pair, pair[events.kind == PURCHASE])
    for kind in (PURCHASE, CART, VIEW):
        chosen = (events.kind == kind) & (abandoned if kind == CART else True)
        transactions = (visit_matrix(graph.histories.where(chosen)) @ categories).sign()
        rules = apriori(transactions[np.diff(transactions.indptr) > 0], settings)
        found.append(rules.assign(degree=float(settings.weights[kind])))
    rules = pd.concat(found).query("degree > 0").sort_values("degree", ascending=False, kind="stable")
    return rules.drop_duplicates(["source", "target"]).sort_values(["source", "target"], ignore_index=True)


def _categories(graph: Graph) -> csr_array:
    """Return the 0/1 matrix of products by the categories that they are directly in."""
    return membership_matrix(graph, "Product", "IN_CATEGORY", "Category")
