"""Which product an id stands for: through aliases first, and then by the catalogue's ids, SKUs and names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from cartgraph.graphstore import aliases, graph_counts
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers import nodes
from cartgraph.loaders.products.matching import CatalogueMatcher
from cartgraph.loaders.products.product import Mention, Product


class Resolution(NamedTuple):
    aliases: dict[str, str]  # what those of the ids that are aliases stand for
    listed: dict[str, str]  # the catalogue's id for each that has one

    @property
    def targets(self) -> dict[str, str]:
        return self.aliases | self.listed


class ProductResolver:
    """It reads the catalogue once, so it serves for one job."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def finder(self) -> CatalogueMatcher:
        return CatalogueMatcher(Product.from_sources(*record) for record in nodes.all_products(self.store, listed=True))

    @cached_property
    def _any_aliases(self) -> bool:
        return graph_counts.count(self.store, "Alias") > 0

    def meant(self, ids: Sequence[str]) -> dict[str, str]:
        return aliases.canonical_ids(self.store, "product", ids) if self._any_aliases else {}

    def find(self, mentions: Sequence[Mention], by_name: bool = True) -> Resolution:
        meant = self.meant([one.id for one in mentions])
        asked = {one.id: replace(one, id=meant[one.id]) if one.id in meant else one for one in mentions}
        known = nodes.read_products(self.store, [one.id for one in asked.values()])
        listed = {id for id, record in known.items() if record["listed"]}
        found = {id: one.id if one.id in listed else self.finder.find(one, by_name) for id, one in asked.items()}
        return Resolution(meant, {id: target for id, target in found.items() if target})

    def find_any(self, ids: Sequence[str]) -> dict[str, str]:
        """The product in the graph that each id stands for, whether or not a catalogue has it."""
        targets = {id: id for id in ids} | self.find([Mention(id) for id in ids], by_name=False).targets
        there = nodes.read_products(self.store, list(targets.values()))
        return {id: target for id, target in targets.items() if target in there}
