"""Which product an id stands for: through aliases first, and then by the catalogue's ids, SKUs and names."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from cartgraph.graphstore import aliases, counting
from cartgraph.graphstore.loading import nodes
from cartgraph.graphstore.store import Store
from cartgraph.loaders.matching import Finder
from cartgraph.loaders.product import Mention, Product


class Found(NamedTuple):
    aliases: dict[str, str]  # what those of the ids that are aliases stand for
    listed: dict[str, str]  # the catalogue's id for each that has one

    @property
    def targets(self) -> dict[str, str]:
        return self.aliases | self.listed


class Directory:
    """It reads the catalogue once, so it serves for one job."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def finder(self) -> Finder:
        return Finder(Product.from_sources(*record) for record in nodes.all_products(self.store, listed=True))

    @cached_property
    def _any_aliases(self) -> bool:
        return counting.count(self.store, "Alias") > 0

    def meant(self, ids: Sequence[str]) -> dict[str, str]:
        return aliases.meant(self.store, "product", ids) if self._any_aliases else {}

    def find(self, mentions: Sequence[Mention], by_name: bool = True) -> Found:
        meant = self.meant([one.id for one in mentions])
        asked = {one.id: replace(one, id=meant[one.id]) if one.id in meant else one for one in mentions}
        known = nodes.read_products(self.store, [one.id for one in asked.values()])
        listed = {id for id, record in known.items() if record["listed"]}
        found = {id: one.id if one.id in listed else self.finder.find(one, by_name) for id, one in asked.items()}
        return Found(meant, {id: target for id, target in found.items() if target})

    def find_any(self, ids: Sequence[str]) -> dict[str, str]:
        """The product in the graph that each id stands for, whether or not a catalogue has it."""
        targets = {id: id for id in ids} | self.find([Mention(id) for id in ids], by_name=False).targets
        there = nodes.read_products(self.store, list(targets.values()))
        return {id: target for id, target in targets.items() if target in there}
