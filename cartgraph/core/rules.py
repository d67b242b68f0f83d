"""A merchandiser's rule, and what those in force ask of a list."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from cartgraph.core.vocabulary import NEVER, UNDATED

ACTIONS = ("block", "pin", "boost", "pair")
KINDS = ("product", "brand", "category", "tag")


@dataclass(frozen=True)
class Rule:
    action: str
    kind: str
    target: str
    partner: str | None = None  # a pair's other product
    weight: float = 1.0
    start: int = UNDATED  # it is in force from this time up to, but not at, `end`
    end: int = NEVER
    line: int = 0  # in its file, which orders pins of equal weight
    products: int = 0  # how many it applies to

    @property
    def subject(self) -> tuple[str, ...]:
        """What it is about. A later file's rules replace the earlier ones about the same."""
        return self.action, self.kind, *sorted(filter(None, [self.target, self.partner]))

    @property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([*self.subject, self.weight, self.start, self.end]).encode()).hexdigest()[:16]

    def properties(self) -> dict[str, Any]:
        named = {{"start": "from", "end": "until"}.get(name, name): value for name, value in vars(self).items()}
        return named | {"id": self.id}

    @classmethod
    def from_properties(cls, stored: Mapping[str, Any]) -> Self:
        same = {name: value for name, value in stored.items() if name in cls.__dataclass_fields__}
        return cls(**same, start=stored["from"], end=stored["until"])


@dataclass(frozen=True, eq=False)
class ActiveRules:
    """The rules in force, by product."""

    blocks: Sequence[str] = ()
    boosts: Sequence[tuple[str, float]] = ()  # a product's weights multiply
    pins: Sequence[str] = ()  # in order
    pairs: Sequence[tuple[str, str, str]] = ()  # a product, its name and its partner, in order
