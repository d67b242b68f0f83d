"""The merchandiser's say in a live list. The list queries do the same to a stored one."""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from cartgraph.core.columns import places
from cartgraph.core.histories import Histories
from cartgraph.core.index import Ids, Pairs
from cartgraph.core.model import Allowed, Ranking
from cartgraph.core.request import Request
from cartgraph.core.rules import Rules
from cartgraph.lists.ranking import touched
from cartgraph.lists.reasoned import Reasoned
from cartgraph.lists.sources import Among, Order

# From the products that qualify, and a length, to lists that know nothing of the rules.
Lister = Callable[[Ids, int], Reasoned]


class Merchandiser:
    def __init__(self, rules: Rules) -> None:
        self.blocked, self.pairs = Ids(set(rules.blocks)), rules.pairs
        self.pins = _in_order(list(dict.fromkeys(rules.pins)))
        self.boosted, rows = Ids.encode([product for product, _ in rules.boosts])
        self.boosts = np.ones(len(self.boosted) + 1)  # the last is everything else's
        np.multiply.at(self.boosts, rows, [weight for _, weight in rules.boosts])
        self._open: WeakKeyDictionary[Ids, Ids] = WeakKeyDictionary()

    def arrange(
        self, lister: Lister, products: Ids, histories: Histories, carts: Histories | None, request: Request, reach: int
    ) -> Reasoned:
        """Pins, then the partners of what is in `carts`, then the rest. Boosts reorder the first `reach` rows."""
        if products not in self._open:
            self._open[products] = Ids(products[self.blocked.rows_of(products) < 0])
        given = () if request.excluded_pairs is None else (request.excluded_pairs,)
        allowed = Allowed(self._open[products], (*touched(histories, request.not_bought, request.new_only), *given))
        pins = self.pins if request.only_pairs is None else Among(self.pins, request.only_pairs)
        parts = [_placed(pins.top(histories, request.n, allowed), "pin_rule", "picked by the shop")]
        if carts is not None and self.pairs:
            parts.append(self._partners(carts, request, allowed))
        if len(self.boosted):
            # Ranks are taken before blocks, as in a stored list, which was published without knowing of them.
            parts.append(self._boosted(lister(products, max(request.n, reach))))
        if not len(self.boosted) or len(_merged(parts, histories.people, request.n)) < request.n * len(histories):
            parts.append(lister(self._open[products], request.n))
        return _merged(parts, histories.people, request.n)

    def _boosted(self, lists: Reasoned) -> Reasoned:
        lists = lists[self.blocked.find(lists.product) < 0]
        boost = self.boosts[self.boosted.find(lists.product)]
        lists = replace(lists, source=np.where(boost == 1, lists.source, "boost_rule"))
        return lists[np.lexsort((lists.rank, lists.rank / boost))]

    def _partners(self, carts: Histories, request: Request, allowed: Allowed) -> Reasoned:
        carted = carts.pairs().frame().groupby("product_id")["customer_id"].agg(list)
        reasons: dict[tuple[str, str], str] = {}
        for product, name, partner in self.pairs:
            for person in carted.get(product, ()):
                reasons.setdefault((person, partner), f"goes with {name}")
        if request.only_pairs is not None:
            theirs = set(request.only_pairs.frame().itertuples(index=False, name=None))
            reasons = {pair: reason for pair, reason in reasons.items() if pair in theirs}
        order = _in_order(list(dict.fromkeys(partner for _, partner in reasons)))
        candidates = Pairs.from_ids([person for person, _ in reasons], [partner for _, partner in reasons])
        rows = _placed(Among(order, candidates).top(carts, len(reasons), allowed), "pair_rule", "")
        found = list(zip(rows.owner, rows.product, strict=True))
        place = {pair: at for at, pair in enumerate(reasons)}
        rows = replace(rows, reason=np.array([reasons[pair] for pair in found], object))
        return rows[np.argsort([place[pair] for pair in found]).astype(int)]


def _in_order(products: list[str]) -> Order:
    return Order(Ids(products), -np.arange(len(products), dtype=float))


def _placed(rows: Ranking, source: str, reason: str) -> Reasoned:
    size, named = len(rows), (rows.people[rows.person], rows.rank, rows.products[rows.product])
    texts = np.full(size, reason, object), np.full(size, source, object)
    return Reasoned(*named, np.zeros(size), *texts, np.zeros(size, np.int64))


def _merged(parts: list[Reasoned], people: Ids, n: int) -> Reasoned:
    """Each person's first `n` products, taking the parts in turn."""
    rows = Reasoned.joined(parts)
    person = people.find(rows.owner)
    first = np.sort(np.unique(person << 32 | Ids.encode(rows.product)[1], return_index=True)[1])
    first = first[np.argsort(person[first], kind="stable")]
    rank = places(person[first]) + 1
    return replace(rows[first], rank=rank)[rank <= n]
