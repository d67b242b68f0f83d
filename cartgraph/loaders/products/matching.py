"""Which catalogue product an order line means, when it carries a SKU, a variant or only a name."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain

from cartgraph.loaders.products.product import Mention, Product
from cartgraph.loaders.tables.products import PLATFORM


class CatalogueMatcher:
    """A key that two products share finds neither."""

    def __init__(self, listed: Iterable[Product]) -> None:
        self._owners: dict[tuple[str, str], str | None] = {}
        for product in listed:
            for key in _keys(product):
                self._owners[key] = product.id if self._owners.get(key, product.id) == product.id else None

    def find(self, mention: Mention, by_name: bool = True) -> str | None:
        if not self._owners:
            return None
        tries = chain(_ids(mention), _names(mention) if by_name else ())
        return next(filter(None, map(self._owners.get, tries)), None)


def _keys(product: Product) -> Iterator[tuple[str, str]]:
    yield "id", product.id
    for entry in (product.catalogue or {}, *product.merged.values()):
        yield from (("sku", sku) for sku in entry.get("skus", ()))
        for name in filter(None, [entry.get("name"), *entry.get("variants", ())]):
            yield "name", _plain(name)
            if entry.get(PLATFORM):
                yield PLATFORM, _plain(name)


def _ids(mention: Mention) -> Iterator[tuple[str, str]]:
    return ((kind, id) for id in (mention.id, *mention.skus) for kind in ("id", "sku"))


def _names(mention: Mention) -> Iterator[tuple[str, str]]:
    """In a plain catalogue two ids are two products whatever their names, so there a name counts only for a line
    that has nothing else."""
    if not mention.id.isdigit():  # product 1984 is not the novel
        yield "name", _plain(mention.id)
    if "name" in mention.hints:
        name = _plain(mention.hints["name"][1])
        yield PLATFORM, name
        yield "name" if name == _plain(mention.id) else PLATFORM, name.rpartition(" - ")[0]  # without its variant


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
