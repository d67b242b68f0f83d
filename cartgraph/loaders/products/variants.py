"""A catalogue entry's variants: merging a later file's changes to them, and aggregating them to their product.

An entry is a JSON object of the fields that a catalogue gave. Under OFFERS it has each variant's own price,
availability and visibility, so that a later file can change one variant and leave the others.
"""

from collections.abc import Mapping
from typing import Any

Entry = Mapping[str, Any]

OFFERS = "offers"
# Marks a file's entry that may name only some of the product's variants, as a stock file's does. It is never stored.
PARTIAL = "partial"
# Marks an entry from a shop platform, whose order lines often carry only a product's name.
PLATFORM = "platform"
ROLLED_UP = ("price", "available", "published")


def merge_entries(old: Entry, new: Entry) -> dict[str, Any]:
    """Return a product's entry after a later file's. A field that the later file does not state stays as it was."""
    merged, old_offers = _updated(old, new), offers_of(old)
    if new.get(PARTIAL):
        merged |= {name: sorted({*old.get(name, ()), *new.get(name, ())}) for name in ("skus", "variants")}
    if new.get(OFFERS) or (OFFERS in new and not new.get(PARTIAL)):
        offers = {id: _updated(old_offers.get(id, {}), offer) for id, offer in new[OFFERS].items()}
        merged[OFFERS] = old_offers | offers if new.get(PARTIAL) else offers
        # Variants under new ids, of which the file states no stock, must not put a sold-out product back on sale.
        for name in ("available", "published"):
            if name not in new and not any(name in offer for offer in merged[OFFERS].values()):
                merged[name] = rolled_up(old, name)
    else:
        # What is said of the product as a whole holds for each of its variants.
        stated = {name: merged[name] for name in ROLLED_UP if name in new or (name == "available" and "stock" in new)}
        merged[OFFERS] = {id: _without_empty(offer | stated) for id, offer in old.get(OFFERS, {}).items()}
    merged.pop(PARTIAL, None)
    return _without_empty(merged)


def rolled_up(entry: Entry, name: str) -> Any:
    """Return a product's field `name` ("price", "available" or "published"), aggregated over its variants.

    It is available if any published variant is, and costs what the cheapest published variant does. If no variant
    states the field, the product's own value is used.
    """
    offers = entry.get(OFFERS, {}).values()
    if name == "published":
        stated = [offer[name] for offer in offers if name in offer]
        return entry.get(name) is not False and any(stated) if stated else entry.get(name)
    on_sale = [offer[name] for offer in offers if name in offer and offer.get("published") is not False]
    if name == "available":
        return any(on_sale) if on_sale else entry.get(name)
    fallback = [entry[name]] if name in entry else [offer[name] for offer in offers if name in offer]
    return min(on_sale or fallback, default=None)


def offers_of(entry: Entry) -> dict[str, dict[str, Any]]:
    """Return each variant's price, availability and visibility, by the variant's id.

    If the entry only lists its variants, without such fields, each gets the product's price and availability.
    """
    if OFFERS in entry or not entry.get("variants"):
        return dict(entry.get(OFFERS, {}))
    own = {"available": True} | {name: entry[name] for name in ("price", "available") if name in entry}
    return dict.fromkeys(entry.get("skus", ()), own)


def variant_with_id(entry: Entry, id: str) -> str | None:
    """Return the key under OFFERS of the variant that has this id or SKU."""
    return next((key for key, offer in offers_of(entry).items() if id in (key, offer.get("sku"))), None)


def _updated(old: Entry, new: Entry) -> dict[str, Any]:
    """Return a product's or a variant's `old` fields, overwritten by the `new` ones.

    `stock` is folded into `available`, which is also true if backorders are allowed.
    """
    merged = {**old, **new}
    if "available" not in new and ("stock" in new or new.get("backorder")):
        merged["available"] = bool(merged.get("backorder") or new["stock"])
    merged.pop("stock", None)
    if not merged.get("backorder"):
        merged.pop("backorder", None)
    return merged


def _without_empty(entry: Entry) -> dict[str, Any]:
    """Return the entry without its fields that are None, an empty list or an empty dict."""
    return {name: value for name, value in entry.items() if value is not None and value != [] and value != {}}
