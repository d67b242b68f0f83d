"""Merchandising rules, applied to one ranked list. The generated Cypher queries do the same to stored lists."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, Self

from cartgraph.core.reason_templates import DEFAULT_TEMPLATES
from cartgraph.core.rules import AppliedRule

# The kinds of list on which a rule holds when it names no placement. A block holds on all of them.
DEFAULT_KINDS = {
    "pin": {"for_you", "cart", "trending", "best_sellers"},
    "pair": {"for_you", "cart", "together"},
    "boost": {"for_you", "cart", "trending", "best_sellers", "similar", "together", "also_viewed"},
}


class Candidate(NamedTuple):
    """A ranked product with its reason, before rules give it a final position and its details are looked up."""

    product: str
    score: float
    source: str
    reason_code: str
    reason_template: str
    reason_product: str | None


@dataclass(frozen=True, eq=False)
class PlacementRules:
    """The merchandising rules now in force on one placement, which is a named list on a page of the shop.

    A pin puts a product first, a pair puts one first when another product is the list's subject, and a boost moves a
    product up or down.
    """

    pins: Sequence[str] = ()  # in order
    pairs: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # each product's (place, partner)
    boosts: dict[str, float] = field(default_factory=dict)

    @classmethod
    def select(cls, rules: Iterable[AppliedRule], placement: str, kind: str) -> Self:
        """Return those of the active `rules` that apply to a placement, keeping their order.

        `kind` is the placement's kind of list, such as "cart". It decides for the rules that name no placement.
        """
        pins, pairs, boosts = [], defaultdict(list), dict[str, float]()
        for place, rule in enumerate(rules):
            if placement in rule.placements if rule.placements else kind in DEFAULT_KINDS.get(rule.action, ()):
                match rule.action:
                    case "pin":
                        pins.append(rule.product)
                    case "pair":
                        pairs[rule.anchor].append((place, rule.product))
                    case "boost":
                        boosts[rule.product] = boosts.get(rule.product, 1) * rule.weight
        return cls(pins, dict(pairs), boosts)

    def arrange(
        self, candidates: Sequence[Candidate], reach: int, anchors: Iterable[str], allows: Callable[[str], bool]
    ) -> Iterator[Candidate]:
        """Yield a list's rows in final order: pinned products, products paired with `anchors`, and then the candidates.

        `anchors` are the products that the list is about. Boosts reorder the first `reach` candidates. A product is
        yielded at most once, and only if `allows` returns True for it.
        """
        listed: set[str] = set()
        for row in chain(self._pinned_and_paired(anchors), self._boosted(candidates, reach)):
            if row.product not in listed and allows(row.product):
                listed.add(row.product)
                yield row

    def _pinned_and_paired(self, anchors: Iterable[str]) -> Iterator[Candidate]:
        """Yield the rows that lead a list: the pins, and then the partners of `anchors`, by their rules' order."""
        for product in self.pins:
            yield Candidate(product, 0.0, "pin_rule", "pinned", DEFAULT_TEMPLATES["pinned"], None)
        partners = [(*pair, anchor) for anchor in anchors for pair in self.pairs.get(anchor, ())]
        for _, product, anchor in sorted(partners):
            yield Candidate(product, 0.0, "pair_rule", "paired", DEFAULT_TEMPLATES["paired"], anchor)

    def _boosted(self, candidates: Sequence[Candidate], reach: int) -> Iterable[Candidate]:
        """Reorder the first `reach` candidates by their rank divided by their boost."""
        if not self.boosts:
            return candidates
        ranked = [(rank, self.boosts.get(row.product, 1), row) for rank, row in enumerate(candidates[:reach], 1)]
        ranked.sort(key=lambda entry: entry[0] / entry[1])
        head = (row if boost == 1 else row._replace(source="boost_rule") for _, boost, row in ranked)
        return chain(head, candidates[reach:])
