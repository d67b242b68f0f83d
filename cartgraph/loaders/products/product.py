"""A product as the sum of its sources: the catalogue's word stands, and events fill its gaps."""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

from cartgraph.core.settings.load import LoadSettings
from cartgraph.loaders.products.fees import is_fee

# Fixed bounds suit any currency, and a product keeps its range when other prices change.
USUAL_BOUNDS = tuple(step * 10**power / 10 for power in range(10) for step in (10, 15, 20, 30, 50, 70))
ENCODER = json.JSONEncoder(sort_keys=True, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Mention:
    """A product as events or triples name it. A hint is the number of rows behind a value, and the value."""

    id: str
    hints: Mapping[str, list[Any]] = field(default_factory=dict)
    skus: Sequence[str] = ()
    events: int = 0


@dataclass(frozen=True)
class Product:
    id: str
    catalogue: Mapping[str, Any] | None = None
    hints: Mapping[str, list[Any]] = field(default_factory=dict)
    skus: Sequence[str] = ()  # other ids that events gave it
    dropped: bool = False  # a complete catalogue no longer lists it
    merged: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # what catalogues say of its aliases

    @classmethod
    def from_sources(cls, id: str, sources: str | None) -> Self:
        return cls(id, **json.loads(sources)) if sources else cls(id)

    @property
    def sources(self) -> str | None:
        """All that was said of it, as its node keeps it."""
        said: dict[str, Any] = {} if self.catalogue is None else {"catalogue": self.catalogue}
        said |= {name: value for name in ("hints", "skus", "dropped", "merged") if (value := getattr(self, name))}
        return ENCODER.encode(said) if said else None

    def mention(self) -> Mention:
        return Mention(self.id, self.hints, self.skus)

    @property
    def entry(self) -> Mapping[str, Any] | None:
        """The catalogue's word: on its own id, or else on its first alias."""
        return self.merged[min(self.merged)] if self.catalogue is None and self.merged else self.catalogue

    def with_entry(self, entry: Mapping[str, Any], alias: str | None = None) -> Self:
        said = {**((self.merged.get(alias) if alias else self.catalogue) or {}), **entry}
        kept = {name: value for name, value in said.items() if value is not None and value != []}
        listed = replace(self, merged={**self.merged, alias: kept}) if alias else replace(self, catalogue=kept)
        return replace(listed, skus=(), dropped=False) if self.skus or self.dropped else listed

    def with_mention(self, mention: Mention) -> Self:
        """The best-supported hint wins, so neither the order of files nor a repeat makes a difference."""
        hints = {**self.hints, **{name: max(hint, self.hints.get(name, hint)) for name, hint in mention.hints.items()}}
        skus = sorted({*self.skus, *mention.skus}) if self.entry is None else ()
        return type(self)(self.id, self.catalogue, hints, skus, self.dropped, self.merged)

    def with_alias(self, other: "Product") -> Self:
        """With all that was said of a product that turned out to be this one."""
        merged = {**self.merged, **other.merged, **({} if other.catalogue is None else {other.id: other.catalogue})}
        dropped = other.dropped if self.entry is None and merged else self.dropped
        return replace(self, merged=merged, dropped=dropped).with_mention(other.mention())

    def get(self, name: str) -> Any:
        if (entry := self.entry) and name in entry:
            return entry[name]
        return self.hints[name][1] if name in self.hints else None

    def is_fee(self, settings: LoadSettings) -> bool:
        if self.id in settings.fees or self.id in settings.not_fees:
            return self.id in settings.fees
        return bool(self.get("gift_card")) or is_fee(self.get("name") or self.id)

    def url(self, settings: LoadSettings) -> str | None:
        return self.get("url") or settings.url_of(self.id)

    def properties(self, settings: LoadSettings) -> dict[str, Any]:
        """Its node's properties. None removes one."""
        fee = self.is_fee(settings)
        return {name: self.get(name) for name in ("name", "price", "image")} | {
            "url": self.url(settings),
            "available": not (fee or self.dropped or False in (self.get("available"), self.get("published"))),
            "listed": self.entry is not None or None,
            "fee": fee or None,
            "sources": self.sources,
        }

    def links(self, settings: LoadSettings) -> dict[str, list[str]]:
        """The ids at the far end of each of its relationships."""
        brand, price = self.get("brand"), self.get("price")
        return {
            "IN_CATEGORY": self.get("category") or [],
            "OF_BRAND": [brand] if brand else [],
            "TAGGED": self.get("tags") or [],
            "IN_PRICE_RANGE": [price_range(price, settings.price_ranges)] if price else [],
        }


@lru_cache(maxsize=2**16)
def price_range(price: float, bounds: tuple[float, ...]) -> str:
    """Such as `10-15`, which holds 10 and not 15."""
    ends = [0, *sorted(bounds or USUAL_BOUNDS)]
    at = bisect_right(ends, price)
    return f"{ends[-1]:.12g}+" if at == len(ends) else f"{ends[at - 1]:.12g}-{ends[at]:.12g}"
