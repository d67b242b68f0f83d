"""A product's record, merged from its sources. What a catalogue says comes first, and events fill its gaps."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

from cartgraph.core.settings.load import LoadSettings
from cartgraph.loaders.columns.fields import KEPT_PREFIX
from cartgraph.loaders.products.fees import is_fee
from cartgraph.loaders.products.variants import OFFERS, PARTIAL, ROLLED_UP, merge_entries, rolled_up, variant_with_id

MAX_NAME_CHARACTERS = 1000
# Fixed bounds suit any currency, and a product keeps its range when other prices change.
USUAL_BOUNDS = tuple(step * 10**power / 10 for power in range(10) for step in (10, 15, 20, 30, 50, 70))


@dataclass(frozen=True)
class Mention:
    """A reference to a product in events or triples, before it is matched to the catalogue.

    `hints` has the name, brand, category and price that they give, each as [the number of rows behind it, value].
    """

    id: str
    hints: Mapping[str, list[Any]] = field(default_factory=dict)
    skus: Sequence[str] = ()
    events: int = 0


@dataclass(frozen=True)
class Product:
    """All that is known of one product. Each `with_` method returns a new record with one more fact.

    `catalogue` is its entry: the fields that catalogue files gave for its id. `hints` has the name, brand, category and
    price that events gave, as in `Mention`.
    """

    id: str
    catalogue: Mapping[str, Any] | None = None
    hints: Mapping[str, list[Any]] = field(default_factory=dict)
    skus: Sequence[str] = ()  # other ids that events gave it
    dropped: bool = False  # a complete catalogue no longer lists it
    merged: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # what catalogues say of its aliases

    def mention(self) -> Mention:
        """Return what events have said about this product, as a `Mention`."""
        return Mention(self.id, self.hints, self.skus)

    @property
    def entry(self) -> Mapping[str, Any] | None:
        """The catalogue's entry for its own id, or else for its first alias."""
        return self.merged[min(self.merged)] if self.catalogue is None and self.merged else self.catalogue

    def with_entry(self, entry: Mapping[str, Any], alias: str | None = None) -> Self:
        """Return the record with a later catalogue's fields, `entry`, merged over the earlier ones.

        Give `alias` if the catalogue listed the product under that id instead of its own.
        """
        kept = merge_entries((self.merged.get(alias) if alias else self.catalogue) or {}, entry)
        listed = replace(self, merged={**self.merged, alias: kept}) if alias else replace(self, catalogue=kept)
        return replace(listed, skus=(), dropped=False) if self.skus or self.dropped else listed

    def with_variant_entry(self, id: str, entry: Mapping[str, Any]) -> Self:
        """Return the record updated by a catalogue entry whose `id` is one of the product's variants or SKUs.

        An entry for a variant changes only that variant's price, stock and visibility. Any other updates the product.
        """
        entries: list[tuple[str | None, Mapping[str, Any]]] = [(None, self.catalogue or {}), *self.merged.items()]
        alias, own = next((found for found in entries if id in found[1].get("skus", ())), entries[0])
        if (variant := variant_with_id(own, id)) is None:
            return self.with_entry({**entry, PARTIAL: True}, alias)
        offer = {name: entry[name] for name in (*ROLLED_UP, "stock", "backorder") if entry.get(name) is not None}
        return self.with_entry({OFFERS: {variant: offer}, PARTIAL: True}, alias)

    def with_mention(self, mention: Mention) -> Self:
        """Return the record with the name, brand, category and price that events give.

        For each, the value that the most rows support wins, so neither the order of files nor a repeated load matters.
        """
        hints = {**self.hints, **{name: max(hint, self.hints.get(name, hint)) for name, hint in mention.hints.items()}}
        skus = sorted({*self.skus, *mention.skus}) if self.entry is None else ()
        return type(self)(self.id, self.catalogue, hints, skus, self.dropped, self.merged)

    def get(self, name: str) -> Any:
        """Return a field's value from the catalogue, or else from the events, or None."""
        entry = self.entry or {}
        if (value := rolled_up(entry, name) if name in ROLLED_UP and OFFERS in entry else entry.get(name)) is not None:
            return value
        return self.hints[name][1] if name in self.hints else None

    def is_fee(self, settings: LoadSettings) -> bool:
        """Return whether it is a fee, postage or a gift card: by the settings, the catalogue's mark, or its name."""
        if self.id in settings.fees or self.id in settings.not_fees:
            return self.id in settings.fees
        categories = (self.entry or {}).get("category", ())
        return bool(self.get("gift_card")) or is_fee(self.get("name") or self.id, self.entry is not None, categories)

    def url(self, settings: LoadSettings) -> str | None:
        """Return the catalogue's URL for the product, or else one made from the settings' template, or None."""
        return self.get("url") or settings.url_of(self.id)

    def properties(self, settings: LoadSettings) -> dict[str, Any]:
        """Return the properties of the product's node in Neo4j. A value of None removes that property."""
        fee = self.is_fee(settings)
        return {name: self.get(name) for name in ("name", "description", "price", "image")} | {
            "url": self.url(settings),
            "available": not (fee or self.dropped or False in (self.get("available"), self.get("published"))),
            "listed": self.entry is not None or None,
            "fee": fee or None,
        }

    def links(self, settings: LoadSettings) -> dict[str, list[str]]:
        """Return the ids of the product's categories, brand, tags and price range, by relationship type."""
        brand, price = self.get("brand"), self.get("price")
        kept = [tag for name, tags in (self.entry or {}).items() if name.startswith(KEPT_PREFIX) for tag in tags]
        return {
            "IN_CATEGORY": self.get("category") or [],
            "OF_BRAND": [brand] if brand else [],
            "TAGGED": sorted({*(self.get("tags") or ()), *kept}),
            "IN_PRICE_RANGE": [price_range(price, settings.price_ranges)] if price else [],
        }


@lru_cache(maxsize=2**16)
def price_range(price: float, bounds: tuple[float, ...]) -> str:
    """Return the id of a price's range, such as `10-15`, which holds 10 and not 15."""
    ends = [0, *sorted(bounds or USUAL_BOUNDS)]
    at = bisect_right(ends, price)
    return f"{ends[-1]:.12g}+" if at == len(ends) else f"{ends[at - 1]:.12g}-{ends[at]:.12g}"
