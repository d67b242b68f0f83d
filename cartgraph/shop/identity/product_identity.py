"""Entity resolution for products, as pure functions of what the loads have said.

Every id that a load gave belongs to one product: an alias to its canonical id's, and a SKU, a variant or a name to the
catalogue's product that has it. The answer does not depend on whether the events or the catalogue came first.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

from cartgraph.loaders.products.matching import CatalogueMatcher
from cartgraph.loaders.products.product import Mention, Product
from cartgraph.loaders.products.variants import PARTIAL
from cartgraph.shop.identity.statements import (
    DROPPED,
    ENTRY,
    FORMER,
    MENTION,
    VARIANT,
    Statement,
    in_load_order,
    matching_fields,
    merged,
)

Statements = Mapping[str, list[Statement]]  # by the id of the product that holds them


def build_product(id: str, statements: list[Statement], complete: int | None = None) -> Product:
    """Return the product that results from applying its statements, which are what the loads said of it, in order.

    `complete` is the number of the latest load of a complete catalogue. A product that neither that catalogue nor a
    later one lists is `dropped`, however it came to be in the graph.
    """
    product, last_listed, listed_from = Product(id), -1, complete or -1
    # A row for one variant needs the product's variants, even if the entry that lists them was loaded again later.
    partial = any(one.kind == VARIANT or one.value.get(PARTIAL) for one in statements)
    for one in _entries(statements) + statements if partial else statements:
        if one.kind == MENTION:
            product = product.with_mention(Mention(one.id, **one.value)) if one.value else product
        elif one.kind == ENTRY:
            product, last_listed = product.with_entry(one.value, None if one.id == id else one.id), one.loads[-1]
        elif one.kind == VARIANT:
            product, last_listed = product.with_variant_entry(one.id, one.value), one.loads[-1]
        elif one.kind == DROPPED:
            listed_from = max(listed_from, 1)
    return replace(product, dropped=True) if last_listed < listed_from else product


class ProductFinder:
    """Matches a product mentioned in events to the current catalogue, or else to a product's former SKU or name.

    So a product keeps its history when it is renamed or a variant is discontinued.
    """

    def __init__(self, listed: Statements) -> None:
        self._listed = listed

    @cached_property
    def current(self) -> CatalogueMatcher:
        """A matcher over the catalogue's entries as they are now."""
        return CatalogueMatcher(build_product(id, _entries(statements)) for id, statements in self._listed.items())

    @cached_property
    def _former(self) -> CatalogueMatcher:
        """A matcher over every name, SKU and URL that the products have had. It is empty if none has changed."""
        versions = {
            id: [matching_fields(one.value) for one in statements if one.kind in (ENTRY, FORMER)]
            for id, statements in self._listed.items()
        }
        if all(not keys or keys == theirs[-1] for theirs in versions.values() for keys in theirs):
            return CatalogueMatcher(())
        return CatalogueMatcher(
            Product(id, merged={str(at): keys for at, keys in enumerate(theirs)}) for id, theirs in versions.items()
        )

    def find(self, mention: Mention, by_name: bool = True) -> str | None:
        """Return the id of the product that a mention refers to, or None. Names are tried only if `by_name`."""
        return self.current.find(mention, by_name) or self._former.find(mention, by_name)

    def place(self, id: str, mentions: list[Statement]) -> str:
        """Return the catalogue product that `id` stands for, or `id` itself if none matches.

        No catalogue lists `id`, so it is matched by its `mentions`: what events and triples said of it, such as its
        name and SKUs.
        """
        return (self.find(build_product(id, mentions).mention()) if self._listed else None) or id


def place_statements(statements: Iterable[Statement], canonical: Mapping[str, str]) -> dict[str, list[Statement]]:
    """Group all the shop's statements (the facts that loads gave) by the id of the product that each is about.

    An alias, a variant or an id that matches the catalogue joins its product's group. `canonical` has the canonical id
    of every alias.
    """
    by_id = defaultdict(list)
    for one in statements:
        by_id[canonical.get(one.id, one.id)].append(one._replace(kind=ENTRY) if one.kind == VARIANT else one)
    groups = {id: in_load_order(merged(group)) if len(group) > 1 else group for id, group in by_id.items()}
    products = {id: group for id, group in groups.items() if _entries(group)}
    unlisted = {id: group for id, group in groups.items() if id not in products}
    for id, (parent, kind) in _variants(products).items():
        moved = [one._replace(kind=kind) if one.kind == ENTRY else one for one in products.pop(id)]
        products[parent] = in_load_order(products[parent] + moved)
    finder, arrivals = ProductFinder(dict(products)), defaultdict[str, list[Statement]](list)
    for id, group in unlisted.items():
        arrivals[finder.place(id, group)] += group
    return products | {id: in_load_order(products.get(id, []) + group) for id, group in arrivals.items()}


def _variants(listed: Statements) -> dict[str, tuple[str, str]]:
    """Find the catalogue ids that are really SKUs of another product, and map each to (parent id, statement kind).

    An id with rows of its own, as in a stock file that is keyed by variant, gets the kind VARIANT. One that is listed
    only through its aliases gets ENTRY.
    """
    skus = {sku for statements in listed.values() for one in _entries(statements) for sku in one.value.get("skus", ())}
    if not (also_skus := skus.intersection(listed)):
        return {}
    matcher = ProductFinder({id: statements for id, statements in listed.items() if id not in also_skus}).current
    found = {}
    for id in also_skus:
        own = [one.value for one in _entries(listed[id]) if one.id == id]
        parents = {matcher.parent_of(id, entry) for entry in own} or {matcher.by_id(id)}
        if len(parents) == 1 and (parent := parents.pop()):
            found[id] = parent, VARIANT if own else ENTRY
    return found


def _entries(statements: list[Statement]) -> list[Statement]:
    """Return the statements that are catalogue entries."""
    return [one for one in statements if one.kind == ENTRY]
