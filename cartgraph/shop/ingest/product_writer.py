"""Keeps the graph's products in step with what catalogues, events and triples say of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from cartgraph.core.runtime.progress import progress
from cartgraph.core.settings.load import LoadSettings
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers import nodes, triples
from cartgraph.graphstore.writers.events import move_events
from cartgraph.loaders.formats.rows import chunks
from cartgraph.loaders.products.product import Mention, Product
from cartgraph.shop.identity.product_resolver import ProductResolver

BATCH = 5000

Change = tuple[str, Callable[[Product], Product]]
Create = Callable[[nodes.Products], None]
T = TypeVar("T")


class ProductWriter:
    """The products during one load, and what that load did to them."""

    def __init__(self, store: Store, settings: LoadSettings, create: Create | None = None) -> None:
        """`create` takes the products that are new, if they are not to go straight to the store."""
        self.store, self.settings, self.directory = store, settings, ProductResolver(store)
        self._create = create or partial(nodes.create_products, store)
        self.changed = False
        self.fees: dict[str, str] = {}
        self.matched_events = 0
        self.aliases: dict[str, str] = {}  # those that it has met

    def meet(self, mentions: Iterable[Mention], count: int | None = None) -> dict[str, str]:
        """Make the products that are new and fill others' gaps. Returns the ids that stand for another product."""
        renamed: dict[str, str] = {}
        for batch in _batches(mentions, count):
            found = self.directory.find(batch)
            targets = found.targets
            self._apply([(targets.get(one.id, one.id), partial(Product.with_mention, mention=one)) for one in batch])
            self.matched_events += sum(one.events for one in batch if one.id in found.listed)
            self.aliases |= found.aliases
            renamed |= {id: target for id, target in targets.items() if id != target}
        return renamed

    def update(self, entries: Iterable[tuple[str, Mapping[str, Any]]], count: int) -> None:
        for batch in _batches(entries, count):
            meant = self.directory.meant([id for id, _ in batch])
            self.aliases |= meant
            changes: list[Change] = [
                (meant.get(id, id), partial(Product.with_entry, entry=entry, alias=id if id in meant else None))
                for id, entry in batch
            ]
            self._apply(changes, afresh=True)

    def merge(self, meanings: Mapping[str, str]) -> bool:
        """Merge the products that have these aliases as ids into what they stand for. Returns whether any did."""
        old = [
            Product.from_sources(id, one["sources"])
            for id, one in nodes.read_products(self.store, list(meanings)).items()
        ]
        targets = self.directory.find([Mention(product.id) for product in old], by_name=False).targets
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
        found = [(stray, target) for stray in strays if (target := self.directory.finder.find(stray))]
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
            if targets := self.directory.find_any(ids):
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
