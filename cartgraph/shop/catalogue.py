"""Keeps the graph's products in step with what catalogues, events and triples say of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

from cartgraph.core.progress import progress
from cartgraph.core.settings.load import LoadSettings
from cartgraph.graphstore import aliases, counting
from cartgraph.graphstore.loading import nodes, triples
from cartgraph.graphstore.loading.events import move_events
from cartgraph.graphstore.store import Store
from cartgraph.loaders.containers.rows import chunks
from cartgraph.loaders.matching import Finder
from cartgraph.loaders.product import Mention, Product

BATCH = 5000

Change = tuple[str, Callable[[Product], Product]]
Create = Callable[[nodes.Products], None]
T = TypeVar("T")


class Catalogue:
    """The products during one load, and what that load did to them."""

    def __init__(self, store: Store, settings: LoadSettings, create: Create | None = None) -> None:
        """`create` takes the products that are new, if they are not to go straight to the store."""
        self.store, self.settings = store, settings
        self._create = create or partial(nodes.create_products, store)
        self.changed = False
        self.fees: dict[str, str] = {}
        self.matched_events = 0
        self.aliases: dict[str, str] = {}  # those that it has met

    @cached_property
    def finder(self) -> Finder:
        return Finder(Product.from_sources(*record) for record in nodes.all_products(self.store, listed=True))

    def find(self, mentions: Sequence[Mention], by_name: bool = True) -> dict[str, str]:
        """The id that each mention stands for, if it is an alias or a catalogue has its product."""
        return self._meant([one.id for one in mentions]) | self._listed(mentions, by_name)

    def _meant(self, ids: Sequence[str]) -> dict[str, str]:
        found = aliases.meant(self.store, "product", ids) if self._any_aliases else {}
        self.aliases |= found
        return found

    @cached_property
    def _any_aliases(self) -> bool:
        return counting.count(self.store, "Alias") > 0

    def _listed(self, mentions: Sequence[Mention], by_name: bool = True) -> dict[str, str]:
        """The catalogue's id for each mention that has one. `_meant` has seen their ids."""
        meant = {one.id: replace(one, id=self.aliases[one.id]) if one.id in self.aliases else one for one in mentions}
        known = nodes.read_products(self.store, [mention.id for mention in meant.values()])
        listed = {id for id, record in known.items() if record["listed"]}
        found = {id: one.id if one.id in listed else self.finder.find(one, by_name) for id, one in meant.items()}
        return {id: target for id, target in found.items() if target}

    def find_any(self, ids: Sequence[str]) -> dict[str, str]:
        """The product in the graph that each id stands for, whether or not a catalogue has it."""
        meant = {id: id for id in ids} | self._meant(ids)
        there = nodes.read_products(self.store, list(meant.values()))
        found = {id: target for id, target in meant.items() if target in there}
        return found | self._listed([Mention(id) for id in ids], by_name=False)

    def meet(self, mentions: Iterable[Mention], count: int | None = None) -> dict[str, str]:
        """Make the products that are new and fill others' gaps. Returns the ids that stand for another product."""
        renamed: dict[str, str] = {}
        for batch in _batches(mentions, count):
            meant, listed = self._meant([one.id for one in batch]), self._listed(batch)
            found = meant | listed
            self._apply([(found.get(one.id, one.id), partial(Product.with_mention, mention=one)) for one in batch])
            self.matched_events += sum(one.events for one in batch if one.id in listed)
            renamed |= {id: target for id, target in found.items() if id != target}
        return renamed

    def update(self, entries: Iterable[tuple[str, Mapping[str, Any]]], count: int) -> None:
        for batch in _batches(entries, count):
            meant = self._meant([id for id, _ in batch])
            changes: list[Change] = [
                (meant.get(id, id), partial(Product.with_entry, entry=entry, alias=id if id in meant else None))
                for id, entry in batch
            ]
            self._apply(changes, afresh=True)

    def relink(self) -> None:
        """Bring every product's URL in line with the settings."""
        for ids in chunks([record["id"] for record in nodes.all_products(self.store)], BATCH):
            nodes.set_properties(
                self.store,
                [
                    {"id": id, "url": Product.from_sources(id, record["sources"]).properties(self.settings)["url"]}
                    for id, record in nodes.read_products(self.store, ids).items()
                ],
            )

    def merge(self, meanings: Mapping[str, str]) -> bool:
        """Merge the products that have these aliases as ids into what they stand for. Returns whether any did."""
        old = [
            Product.from_sources(id, one["sources"])
            for id, one in nodes.read_products(self.store, list(meanings)).items()
        ]
        targets = self.find([Mention(product.id) for product in old], by_name=False)
        # An alias may name a variant of its own.
        targets = {id: meanings[id] if target == id else target for id, target in targets.items()}
        for batch in chunks(old, BATCH):
            self._apply([(targets[one.id], partial(Product.with_alias, other=one)) for one in batch], afresh=True)
        self._hand_over(targets, adding=False)
        return bool(targets)

    def _hand_over(self, targets: Mapping[str, str], adding: bool) -> None:
        if targets:
            move_events(self.store, targets, adding)
            for ids in chunks(targets, BATCH):
                triples.absorb_products(self.store, {id: targets[id] for id in ids})
            self.changed = True

    def absorb(self) -> int:
        """Merge the products that events named into the catalogue products that they turn out to be."""
        strays = [Product.from_sources(*record).mention() for record in nodes.all_products(self.store, listed=False)]
        found = [(stray, target) for stray in strays if (target := self.finder.find(stray))]
        targets = {stray.id: target for stray, target in found}
        for batch in chunks(found, BATCH):
            self._apply([(target, partial(Product.with_mention, mention=stray)) for stray, target in batch])
        self._hand_over(targets, adding=True)
        return len(targets)

    def drop_all_but(self, kept: set[str]) -> int:
        kept = kept | set(self.aliases.values())
        dropped = [record["id"] for record in nodes.all_products(self.store) if record["id"] not in kept]
        for ids in chunks(dropped, BATCH):
            self._apply([(id, partial(replace, dropped=True)) for id in ids], afresh=True)
        return len(dropped)

    def tidy(self) -> None:
        """End a load: apply the settings for fees, give products the triples that waited for them, drop bare nodes."""
        overruled = nodes.read_products(self.store, [*self.settings.fees, *self.settings.not_fees])
        self._apply([(id, lambda product: product) for id in overruled])
        for ids in chunks(triples.untyped_subjects(self.store), BATCH):
            if targets := self.find_any(ids):
                triples.promote_subjects(self.store, targets)
        nodes.prune(self.store, *Product("").links(self.settings))

    def _apply(self, changes: Sequence[Change], afresh: bool = False) -> None:
        """Write the products that these changes alter, or `afresh` all of them, since settings may have changed."""
        stored = nodes.read_products(self.store, list(dict.fromkeys(id for id, _ in changes)))
        before = {id: Product.from_sources(id, record["sources"]) for id, record in stored.items()}
        after: dict[str, Product] = {}
        for id, change in changes:
            after[id] = change(after.get(id) or before.get(id) or Product(id))
        new, old = nodes.Products(), nodes.Products()
        for id, product in after.items():
            properties, links = product.properties(self.settings), product.links(self.settings)
            if properties["fee"]:
                self.fees[id] = properties["name"] or id
            if id not in stored:
                new.add(id, properties, {type: ends for type, ends in links.items() if ends})
                continue
            if not afresh:
                if stored[id]["fee"] == properties["fee"]:
                    del properties["available"]  # Events do not put back on sale what the shop took off.
                links = {
                    type: links[type] for type, ends in before[id].links(self.settings).items() if ends != links[type]
                }
            altered = any(properties.get(name, value) != value for name, value in stored[id].items())
            self.changed |= altered
            if altered or afresh:
                old.add(id, properties, links)
        if new.properties:
            self._create(new)
            self.changed = True
        if old.properties:
            nodes.update_products(self.store, old)


def _batches(items: Iterable[T], count: int | None) -> Iterator[list[T]]:
    with progress("Writing products", count) as advance:
        for batch in chunks(items, BATCH):
            yield batch
            advance(len(batch))
