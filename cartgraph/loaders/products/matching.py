"""Finds the catalogue product that an order line means: by its id, a variant's id or SKU, its URL, or its name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from cartgraph.loaders.products.product import Mention, Product
from cartgraph.loaders.products.variants import OFFERS, PARTIAL, PLATFORM, Entry, offers_of

# A kind of key, such as "sku", and its text.
Key = tuple[str, str]


class CatalogueMatcher:
    """An index of the catalogue's products by id, SKU, variant, URL and name.

    A key that two products share matches neither.
    """

    def __init__(self, listed: Iterable[Product]) -> None:
        self._owners: dict[Key, str | None] = {}
        for product in listed:
            for key in _keys(product):
                self._owners[key] = product.id if self._owners.get(key, product.id) == product.id else None

    def by_id(self, id: str) -> str | None:
        """Return the product that has this id, or a variant or SKU with it."""
        return self._owners.get(("id", id)) or self._owners.get(("sku", id))

    def find(self, mention: Mention, by_name: bool = True) -> str | None:
        """Return the id of the catalogue product that a mention in events refers to, or None.

        Ids and SKUs are tried first, then URLs, and then names if `by_name`.
        """
        if not self._owners or (found := self.by_id(mention.id)):
            return found if self._owners else None
        if by_sku := set(filter(None, map(self.by_id, mention.skus))):
            return by_sku.pop() if len(by_sku) == 1 else None
        keys = [("page", _page(mention.id)), *(_name_keys(mention) if by_name else ())]
        return next(filter(None, map(self._owners.get, keys)), None)

    def parent_of(self, id: str, entry: Entry) -> str | None:
        """Return the listed product that a catalogue's entry belongs to, if its id is only a variant's or a SKU."""
        if ("id", id) in self._owners or entry.get(OFFERS) or (OFFERS in entry and not entry.get(PARTIAL)):
            return None
        # A row with a name may be a new product, whose id happens to be another's SKU.
        return self._owners.get(("variant" if "name" in entry else "sku", id))


def _keys(product: Product) -> Iterator[Key]:
    """Yield every key that a product can be found by, as a kind of key and its text."""
    yield "id", product.id
    for entry in (product.catalogue or {}, *product.merged.values()):
        yield from (("sku", sku) for sku in entry.get("skus", ()))
        yield from (("variant", id) for id in offers_of(entry))
        if "url" in entry and (page := _page(entry["url"])):
            yield "page", page
        if "name" in entry:
            yield "slug", _slug(entry["name"])
        for name in filter(None, [entry.get("name"), *entry.get("variants", ())]):
            yield "name", _folded(name)
            if entry.get(PLATFORM):
                yield PLATFORM, _folded(name)


def _name_keys(mention: Mention) -> Iterator[Key]:
    """Yield the index keys, as (kind of key, text), under which to look up an order line's product by name.

    The line's id is tried as a name and as a URL slug. A name that comes with a different id matches only a shop
    platform's export, because in any other catalogue two ids are two products whatever their names.
    """
    if not mention.id.isdigit():  # product 1984 is not the novel
        yield "name", _folded(mention.id)
        yield "slug", mention.id
    if "name" in mention.hints:
        name = _folded(mention.hints["name"][1])
        yield PLATFORM, name
        yield "name" if name == _folded(mention.id) else PLATFORM, name.rpartition(" - ")[0]  # without its variant


def _folded(name: str) -> str:
    """Return a name with its Unicode form, case and spacing normalized, for comparison."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _slug(name: str) -> str:
    """Return the part of a product's address that shop platforms make from its name, such as `blue-mug`."""
    unaccented = "".join(one for one in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(one))
    return "-".join(re.findall(r"\w+", re.sub("['’]", "", unaccented)))


def _page(url: str) -> str:
    """Return the last part of an address's path, which is what a web log gives for a product."""
    return re.sub(r"\.html?$", "", unquote(re.split("[?#]", url, maxsplit=1)[0]).rstrip("/").rpartition("/")[2])
