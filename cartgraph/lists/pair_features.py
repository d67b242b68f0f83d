"""Candidate generation and features for ranking the products that go with another product.

The anchor is the product whose page is shown. A basket is one order when ranking "bought together", and the views of
one visit when ranking "also viewed". A candidate has shared at least one basket with its anchor.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.array_ops import unique_sorted
from cartgraph.core.data.columns import Columns
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import VIEW
from cartgraph.models.cooccurrence import visit_ages, visit_matrix, visits
from cartgraph.models.nearest import largest, rows_of

CANDIDATES = 80  # per anchor
LONG_HALF_LIFE, SHORT_HALF_LIFE = 60, 7  # days
# A person with more products than this is a crawler or a wholesaler, and would cost the square of their number.
MAX_PERSON_PRODUCTS = 500

# The features, in the order of their columns. Counts are on a logarithmic scale.
FEATURES = (
    "shared baskets",
    "recent shared baskets",  # decayed by age, and divided by the root of the basket's size
    "candidate's baskets",
    "candidate's recent baskets",
    "candidate's latest baskets",  # with the short half-life
    "shared people",  # who touched both products at any time, in any way
    "shared attributes",  # the TF-IDF cosine of names, brands, categories and tags
    "price distance",
    "recently opened next",  # views only: the candidate's page was opened straight after the anchor's
    "lately opened next",  # with the short half-life
    "recently opened before",
)


@dataclass(frozen=True, eq=False)
class CandidatePairs(Columns):
    """Pairs of an anchor and a candidate, ordered by anchor."""

    anchor: np.ndarray
    candidate: np.ndarray
    shared: np.ndarray  # the number of baskets that hold both
    features: np.ndarray  # float32, [pairs, FEATURES]


class Cooccurrences:
    """The co-occurrence statistics of one kind of event, from which any anchors' candidates can be drawn."""

    def __init__(self, histories: Histories, now: int, kind: int, attributes: csr_array, prices: np.ndarray) -> None:
        """Count co-occurrences in orders (`kind` is PURCHASE) or in visits (VIEW), decayed by their age at `now`.

        `attributes` has a unit row per product, and `prices` is NaN where unknown.
        """
        self._attributes, self._log_prices = attributes, np.log1p(prices)
        of_kind = histories.where(histories.events.kind == kind)
        baskets = visit_matrix(of_kind)  # [baskets, products]
        ages, sizes = visit_ages(of_kind, now), np.diff(baskets.indptr)

        # A wholesale order says little about any one of its pairs, so a basket's weight falls with its size.
        recent, latest = (
            (np.exp2(-ages / half_life) / np.sqrt(sizes)).astype(np.float32)
            for half_life in (LONG_HALF_LIFE, SHORT_HALF_LIFE)
        )
        self._baskets, self._containing = baskets, baskets.T.tocsr()
        self._weighted_baskets = diags_array(recent) @ baskets
        # [products] each.
        self.counts = self._containing @ (sizes > 1)
        self._recent, self._latest = self._containing @ recent, self._containing @ latest
        self._companions = self._containing @ (recent * (sizes - 1))  # the weight of all of a product's pairs

        people = histories.matrix().sign()  # [people, products]
        breadth = np.diff(people.indptr)
        people, breadth = people[breadth <= MAX_PERSON_PRODUCTS], breadth[breadth <= MAX_PERSON_PRODUCTS]
        self._people, self._weighted_people = people.T.tocsr(), diags_array(1 / (breadth + 1.0)) @ people

        before, after = page_transitions(of_kind) if kind == VIEW else np.empty((2, 0), np.int64)
        cells, shape = (of_kind.events.product[before], of_kind.events.product[after]), (len(prices), len(prices))
        recent_next, latest_next = (
            csr_array((np.exp2(-of_kind.ages(now)[after] / half_life), cells), shape)
            for half_life in (LONG_HALF_LIFE, SHORT_HALF_LIFE)
        )
        self._transitions = recent_next, latest_next, recent_next.T.tocsr()

    def candidates(self, anchors: np.ndarray) -> CandidatePairs:
        """Return the candidates of a block of anchors, with their features."""
        containing = self._containing[anchors]
        recent_shared = containing @ self._weighted_baskets  # [anchors, products]
        chosen = self._candidate_matrix(anchors, recent_shared)
        row, candidate = rows_of(chosen), chosen.indices
        anchor = anchors[row]

        def of_chosen(matrix: csr_array) -> np.ndarray:
            """Look the chosen cells up in an [anchors, products] matrix."""
            return matrix.multiply(chosen).tocsr()[row, candidate] if len(row) else np.empty(0)

        shared = of_chosen(containing @ self._baskets)
        columns = [
            np.log(shared + 0.5),
            np.log(of_chosen(recent_shared) + 0.02),
            *(np.log(totals[candidate] + 0.1) for totals in (self.counts, self._recent, self._latest)),
            np.log(of_chosen(self._people[anchors] @ self._weighted_people) + 0.02),
            self._attributes[anchor].multiply(self._attributes[candidate]).sum(axis=1),
            np.nan_to_num(np.abs(self._log_prices[anchor] - self._log_prices[candidate])),
            *(np.log(of_chosen(transitions[anchors]) + 0.2) for transitions in self._transitions),
        ]
        return CandidatePairs(anchor, candidate, shared, np.stack(columns, axis=1, dtype=np.float32))

    def _candidate_matrix(self, anchors: np.ndarray, recent_shared: csr_array) -> csr_array:
        """Return a 0/1 matrix of [anchors, products] that marks each anchor's candidates.

        They are the products that most often share its baskets, and the pages opened next. The former must co-occur
        with it more than they would if products were put into baskets at random.
        """
        anchor, candidate = anchors[rows_of(recent_shared)], recent_shared.indices
        by_chance = self._companions[anchor] * (self._companions / (self._companions.sum() or 1))[candidate]
        trend = np.sqrt((self._latest + 0.02) / (self._recent + 0.1))
        eligible = (recent_shared.data > by_chance) & (anchor != candidate)
        priority = recent_shared.copy()
        priority.data = recent_shared.data * trend[candidate] * eligible
        return largest(priority + self._transitions[0][anchors], CANDIDATES).sign()


def page_transitions(views: Histories) -> np.ndarray:
    """Find the pairs of consecutive views of different products within a visit, each pair once per visit.

    Returns event rows of shape [2, transitions]: the earlier view, and the later. Undated views have no order, and
    give none.
    """
    events, visit = views.events, visits(views.events)
    order = np.argsort(visit, kind="stable")  # a person's events are already in time order
    before, after = order[:-1], order[1:]
    moved = (visit[before] == visit[after]) & (events.product[before] != events.product[after])
    moved &= events.time[before] < events.time[after]
    before, after = before[moved], after[moved]
    pair = events.product[before] * len(views.products) + events.product[after]
    pairs = unique_sorted(pair)
    first = np.unique(visit[before] * len(pairs) + np.searchsorted(pairs, pair), return_index=True)[1]
    return np.stack([before[first], after[first]])
