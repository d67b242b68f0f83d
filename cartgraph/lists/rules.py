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
    """A ranked product, before it has its place on a list and its current details."""

    product: str
    score: float
    source: str
    reason_code: str
    reason_template: str
    reason_product: str | None


@dataclass(frozen=True, eq=False)
class PlacementRules:
    """The pins, pairs and boosts that hold on one placement now."""

    pins: Sequence[str] = ()  # in order
    pairs: dict[str, list[tuple[int, str]]] = field(default_factory=dict)  # each product's (place, partner)
    boosts: dict[str, float] = field(default_factory=dict)

    @classmethod
    def select(cls, rules: Iterable[AppliedRule], placement: str, kind: str) -> Self:
        """Pick the rules for a placement, whose list is of `kind`, from all those in force, which are in order."""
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
        """Yield a list's rows: the pins, the partners of `anchors`, and then the candidates, with their boosts.

        A product comes once, and only if `allows` it.
        """
        listed: set[str] = set()
        for row in chain(self._placed(anchors), self._boosted(candidates, reach)):
            if row.product not in listed and allows(row.product):
                listed.add(row.product)
                yield row

    def _placed(self, anchors: Iterable[str]) -> Iterator[Candidate]:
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
