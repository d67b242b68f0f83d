"""The merchandiser's say in a live list. The list queries do the same to a stored one."""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cartgraph.core.data.array_ops import rank_in_group
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter, Ranking
from cartgraph.core.request import Request
from cartgraph.core.rules import ActiveRules
from cartgraph.lists.ranking import seen_exclusions
from cartgraph.lists.recommendations import Recommendations
from cartgraph.lists.sources import RestrictedToPairs, StaticRanking, first_allowed

# From the products that qualify, and a length, to lists that know nothing of the rules.
Lister = Callable[[Ids, int], Recommendations]


class Merchandiser:
    def __init__(self, rules: ActiveRules) -> None:
        self.blocked, pins = Ids(set(rules.blocks)), Ids(dict.fromkeys(rules.pins))
        self.pins = StaticRanking(pins, -np.arange(len(pins), dtype=float))
        self.pairs = pd.DataFrame(rules.pairs, columns=["anchor", "name", "partner"])
        self.boosted, rows = Ids.encode([product for product, _ in rules.boosts])
        self.boosts = np.ones(len(self.boosted) + 1)  # the last is everything else's
        np.multiply.at(self.boosts, rows, [weight for _, weight in rules.boosts])
        self._open: WeakKeyDictionary[Ids, Ids] = WeakKeyDictionary()

    def arrange(
        self, lister: Lister, products: Ids, histories: Histories, carts: Histories | None, request: Request, reach: int
    ) -> Recommendations:
        """Pins, then the partners of what is in `carts`, then the rest. Boosts reorder the first `reach` rows."""
        if products not in self._open:
            self._open[products] = Ids(products[self.blocked.rows_of(products) < 0])
        given = () if request.excluded_pairs is None else (request.excluded_pairs,)
        allowed = CandidateFilter(
            self._open[products], (*seen_exclusions(histories, request.not_bought, request.new_only), *given)
        )
        pins = self.pins if request.only_pairs is None else RestrictedToPairs(self.pins, request.only_pairs)
        parts = [_placed(pins.top(histories, request.n, allowed), "pin_rule", "picked by the shop")]
        if carts is not None and len(self.pairs):
            parts.append(self._partners(carts, request, allowed))
        if len(self.boosted):
            # Ranks are taken before blocks, as in a stored list, which was published without knowing of them.
            parts.append(self._boosted(lister(products, max(request.n, reach))))
            if len(lists := _merged(parts, histories.people, request.n)) == request.n * len(histories):
                return lists
        return _merged([*parts, lister(self._open[products], request.n)], histories.people, request.n)

    def _boosted(self, lists: Recommendations) -> Recommendations:
        lists = lists[self.blocked.find(lists.product) < 0]
        boost = self.boosts[self.boosted.find(lists.product)]
        lists = replace(lists, source=np.where(boost == 1, lists.source, "boost_rule"))
        return lists[np.lexsort((lists.rank, lists.rank / boost))]

    def _partners(self, carts: Histories, request: Request, allowed: CandidateFilter) -> Recommendations:
        """A partner of several products in a cart is there for the first rule that names it."""
        rows = self.pairs.merge(carts.pairs().frame(), left_on="anchor", right_on="product_id")
        rows = rows.drop(columns="product_id").rename(columns={"partner": "product_id"})
        if request.only_pairs is not None:
            rows = rows.merge(request.only_pairs.frame())
        rows = rows.drop_duplicates(["customer_id", "product_id"]).sort_values("customer_id", kind="stable")
        pairs = Pairs.from_ids(rows["customer_id"], rows["product_id"])
        # Each row's score is its position, by which it finds its reason again.
        kept = first_allowed(Ranking(**vars(pairs), score=np.arange(len(rows))), request.n, allowed)
        return _placed(kept, "pair_rule", "goes with " + rows["name"].to_numpy(object)[kept.score])


def _placed(rows: Ranking, source: str, reason: str | np.ndarray) -> Recommendations:
    size, named = len(rows), (rows.people[rows.person], rows.rank, rows.products[rows.product])
    texts = np.full(size, reason, object), np.full(size, source, object)
    return Recommendations(*named, np.zeros(size), *texts, np.zeros(size, np.int64))


def _merged(parts: list[Recommendations], people: Ids, n: int) -> Recommendations:
    """Each person's first `n` products, taking the parts in turn."""
    rows = Recommendations.joined(parts)
    person = people.find(rows.owner)
    first = np.sort(np.unique(person << 32 | Ids.encode(rows.product)[1], return_index=True)[1])
    first = first[np.argsort(person[first], kind="stable")]
    rank = rank_in_group(person[first]) + 1
    return replace(rows[first], rank=rank)[rank <= n]
