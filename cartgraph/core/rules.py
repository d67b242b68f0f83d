"""A merchandising rule, and one product that a rule in force applies to."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from cartgraph.core.vocabulary import NEVER, UNDATED

ACTIONS = ("block", "pin", "boost", "pair")
KINDS = ("product", "brand", "category", "tag")


@dataclass(frozen=True)
class Rule:
    """One line of a rules file: block, pin or boost the products of a target, or pair two products."""

    action: str
    kind: str
    target: str
    partner: str | None = None  # a pair's other product
    weight: float = 1.0
    start: int = UNDATED  # it is in force from this time up to, but not at, `end`
    end: int = NEVER
    line: int = 0  # in its file, which orders pins of equal weight
    products: int = 0  # how many it applies to
    placements: tuple[str, ...] = ()  # the only ones on which it holds, if it names any

    @property
    def subject(self) -> tuple[str, ...]:
        """The action, the kind of target, and the target. A pair's two products are given in sorted order."""
        return self.action, self.kind, *sorted(filter(None, [self.target, self.partner]))

    @property
    def id(self) -> str:
        """A hash of everything but the rule's line and its count of products."""
        identity = [*self.subject, self.weight, self.start, self.end, *self.placements]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]

    def properties(self) -> dict[str, Any]:
        """Return the properties of its `Rule` node."""
        named = {{"start": "from", "end": "until"}.get(name, name): value for name, value in vars(self).items()}
        return named | {"id": self.id, "placements": list(self.placements) or None}

    @classmethod
    def from_properties(cls, stored: Mapping[str, Any]) -> Self:
        """Make a rule from the properties of its node."""
        same = {name: value for name, value in stored.items() if name in cls.__dataclass_fields__}
        same["placements"] = tuple(stored.get("placements") or ())
        return cls(**same, start=stored["from"], end=stored["until"])


class AppliedRule(NamedTuple):
    """A rule in force, as it applies to one product."""

    action: str
    product: str
    anchor: str  # for a pair, the product whose partner `product` is
    weight: float
    placements: Sequence[str] | None
