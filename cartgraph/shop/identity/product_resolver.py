"""Looks up which product in the graph an id stands for: through aliases, then the catalogue's ids, SKUs and names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cartgraph.graphstore import aliases, graph_counts
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.shop_state import read_state
from cartgraph.graphstore.writers import nodes
from cartgraph.loaders.products.product import Mention
from cartgraph.shop.identity import statements
from cartgraph.shop.identity.product_identity import ProductFinder


class _Catalogue(NamedTuple):
    """The listed products, indexed for matching."""

    version: str | None
    finder: ProductFinder
    matched: dict[str, str]  # the product of each other id that a load has given and matched, by its canonical id


# A shop that posts its variants' SKUs would otherwise have its catalogue read for every post.
_CATALOGUES: WeakKeyDictionary[Store, _Catalogue] = WeakKeyDictionary()


class ProductResolver:
    """Resolves ids from files and requests to the graph's products, through aliases, SKUs and names.

    Use one for each job. It reads the catalogue only if an id is not a product's own.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def finder(self) -> ProductFinder:
        """The matcher over the listed products, which are read on first use."""
        return self._catalogue.finder

    @cached_property
    def _catalogue(self) -> _Catalogue:
        """Read the listed products, unless they are the same as when this store last did."""
        version = read_state(self.store).catalogue_version
        if version and (cached := _CATALOGUES.get(self.store)) and cached.version == version:
            return cached
        listed = {one.id: statements.decode(one.id, one.sources) for one in nodes.all_products(self.store, listed=True)}
        others = {one.id: product for product, theirs in listed.items() for one in theirs if one.id != product}
        canonical = self.canonical_ids(list(others))
        matched = {canonical.get(id, id): product for id, product in others.items()}
        _CATALOGUES[self.store] = catalogue = _Catalogue(version, ProductFinder(listed), matched)
        return catalogue

    @cached_property
    def _any_aliases(self) -> bool:
        """Whether the graph has any alias, so that lookups can be skipped if it has none."""
        return graph_counts.count(self.store, "Alias") > 0

    def canonical_ids(self, ids: Sequence[str]) -> dict[str, str]:
        """Return the canonical id of each of these ids that is an alias."""
        return aliases.canonical_ids(self.store, "product", ids) if self._any_aliases and ids else {}

    def find(self, mentions: Sequence[Mention], by_name: bool = True) -> dict[str, str]:
        """Map the id of each mention (a reference to a product in events or triples) to the id of its product.

        Names are matched only if `by_name`. An id that matches nothing maps to its canonical id, which is not yet a
        product in the graph.
        """
        canonical = self.canonical_ids([one.id for one in mentions])
        asked = {one.id: replace(one, id=canonical[one.id]) if one.id in canonical else one for one in mentions}
        existing = nodes.existing(self.store, "Product", [one.id for one in asked.values()])
        found: dict[str, str] = {}
        for one in asked.values():
            if one.id not in found:
                known = one.id if one.id in existing else self._catalogue.matched.get(one.id)
                match = known or self.finder.find(one, by_name)
                found[one.id] = match or one.id
        return {id: found[one.id] for id, one in asked.items()}

    def find_any(self, ids: Sequence[str]) -> dict[str, str]:
        """Return the product for each id that stands for one in the graph, whether or not a catalogue lists it."""
        targets = self.find([Mention(id) for id in ids], by_name=False)
        existing = nodes.existing(self.store, "Product", list(targets.values()))
        return {id: target for id, target in targets.items() if target in existing}
