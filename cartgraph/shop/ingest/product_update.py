"""A change to the shop's products, worked out in memory so that it can be checked before anything is written."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from cartgraph.core.settings.load import LoadSettings
from cartgraph.graphstore import aliases
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.load_history import Horizon
from cartgraph.graphstore.writers import nodes
from cartgraph.graphstore.writers.nodes import StoredProduct
from cartgraph.loaders.products.product import Mention, Product
from cartgraph.loaders.products.variants import OFFERS
from cartgraph.shop.identity.product_identity import build_product, place_statements
from cartgraph.shop.identity.product_resolver import ProductResolver
from cartgraph.shop.identity.statements import (
    ENTRY,
    MENTION,
    Statement,
    decode,
    encode,
    in_load_order,
    matching_fields,
    mention_value,
    merged,
    with_statement,
    without_loads,
)


class ProductRow(NamedTuple):
    """The new state of one product's node: its statements as JSON, its properties and its relationships."""

    sources: str
    properties: dict[str, Any]  # empty if none can have changed, and without `available` if that is to stay
    links: dict[str, list[str]]  # the far ends of each type of relationship that is to be replaced
    changed: bool  # whether anything differs that a list or a model can see
    dropped: bool  # a complete catalogue does not list it


class ProductUpdate:
    """An in-memory unit of work for products, whose result `product_writer` stores.

    A load adds or withdraws statements here, which are the recorded facts from which a product's node is built.
    `horizon` says which loads can no longer be undone, and which was the latest complete catalogue.
    """

    def __init__(self, store: Store, settings: LoadSettings, horizon: Horizon) -> None:
        self.store, self.settings, self.horizon = store, settings, horizon
        self.resolver = ProductResolver(store)
        self.stored: dict[str, StoredProduct] = {}
        # The new statements of each product that is touched. One that is left with none is to be deleted.
        self.statements: dict[str, list[Statement]] = {}
        self.product_of: dict[str, str] = {}  # for each id that the load's events or triples give
        self.events: dict[str, int] = {}  # how many of the load's events give each of those ids
        self.moves: dict[str, dict[str, str]] = {}  # a product -> each given id that leaves it -> its new product
        self.changed = False  # set by the writer: whether anything that a server may have cached is different
        # Whether the load has entries of one product that cannot be combined into one, and so have no order.
        self.has_unordered_entries = False
        self._rebuilt: set[str] = set()  # the products that are written whole, as the settings may have changed
        self._relinked: set[str] = set()  # those of them whose relationships may not match their stored statements
        self.is_complete = False  # a complete catalogue is added or withdrawn, so any availability may change
        self._has_all = False
        self._decoded: dict[str, list[Statement]] = {}  # the stored statements
        self._rows: dict[str, ProductRow] = {}
        self._overruled = {*settings.fees, *settings.not_fees}
        self.touch(self._overruled)

    def add_mentions(self, mentions: Sequence[Mention], load: int) -> None:
        """Record that events or triples in load number `load` named these ids. An unmatched id becomes a product."""
        self.product_of = self.resolver.find(mentions)
        self.events = {one.id: one.events for one in mentions}
        self._read(set(self.product_of.values()))
        for mention in mentions:
            self._add(self.product_of[mention.id], Statement(mention.id, MENTION, mention_value(mention), [load]))
        if self._any_misplaced(mentions):
            self.place()

    def add_entries(self, entries: Sequence[tuple[str, Mapping[str, Any]]], load: int, complete: bool) -> None:
        """Record a catalogue's entries. A `complete` one takes every other product off sale."""
        canonical = self.resolver.canonical_ids([id for id, _ in entries])
        holders = {id: canonical.get(id, id) for id, _ in entries}
        if not complete:
            self._read(holders.values())
        # A stock or price feed for listed products cannot change what any id means, so the others need not be read.
        placing = complete or any(self._changes_identity(holders[id], id, entry) for id, entry in entries)
        if placing:
            self.touch_all()
            holders |= {one.id: id for id, theirs in self.statements.items() for one in theirs if one.id in holders}
        for id, entry in entries:
            theirs = self._statements_of(holders[id])
            earlier = [one for one in theirs if load in one.loads and one.kind != MENTION]
            self.has_unordered_entries |= any(one.id != id or OFFERS in {**one.value, **entry} for one in earlier)
            self._add(holders[id], Statement(id, ENTRY, entry, [load]))
        self._rebuilt.update(holders.values())
        self.is_complete = complete
        if placing:
            self.place()
            # The row of a variant has only now reached its product.
            self.has_unordered_entries |= any(
                len({one.id for one in self.statements[id] if load in one.loads}) > 1
                for id in self._rebuilt.intersection(self.statements)
            )

    def withdraw(self, loads: Collection[int], complete: bool, placing: bool) -> None:
        """Remove the statements of these loads, which are being undone.

        `complete` says that one of them was a complete catalogue. `placing` says that one was a catalogue or product
        aliases, so that every id must be matched to its product again.
        """
        self._read_all()
        self.is_complete, any_hints = complete, False
        # Searching the JSON for a list with these numbers spares decoding most products.
        named = re.compile(rf"[\[,](?:{'|'.join(map(str, loads))})[\],]")
        for id in [id for id, stored in self.stored.items() if named.search(stored.sources or "")]:
            for one in self._statements_of(id):
                if any(load in loads for load in one.loads):
                    if one.kind != MENTION:
                        self._rebuilt.add(id)
                    elif not self.is_listed(one.id):
                        any_hints |= _can_match(Mention(one.id, **one.value))
            self.statements[id] = without_loads(self.statements[id], loads)
        # An id may have matched a product only by a name or SKU that has been withdrawn.
        if placing or (any_hints and nodes.has_catalogue(self.store)):
            self.place()

    def place(self) -> None:
        """Assign every statement to its product again, after a change to the catalogue or the aliases."""
        self.touch_all()
        before, canonical = self.statements, aliases.all_canonical_ids(self.store, "product")
        placed = place_statements(chain.from_iterable(before.values()), canonical)
        product_of = {one.id: id for id, statements in placed.items() for one in statements}
        for id, statements in before.items():
            if leaving := {one.id: product_of[one.id] for one in statements if product_of[one.id] != id}:
                self._rebuilt.update([id, *leaving.values()])
                self._relinked.update([id, *leaving.values()])
                if id in self.stored:
                    self.moves[id] = leaving
        self.statements = {id: [] for id in before if id in self.stored} | placed
        self.product_of = {id: product_of[id] for id in self.product_of}

    def touch(self, ids: Iterable[str], rebuild: bool = False) -> None:
        """Load the statements of those of these products that exist.

        With `rebuild`, their nodes are rewritten in full.
        """
        self._read(ids := list(ids))
        for id in filter(self.stored.__contains__, ids):
            self._statements_of(id)
            if rebuild:
                self._rebuilt.add(id)
                self._relinked.add(id)

    def touch_all(self) -> None:
        """Load every product's statements, which is needed to decide which product an id belongs to."""
        self._read_all()
        self.touch(self.stored)

    def affected(self) -> list[str]:
        """Return the products that may have to be written, leaving out those that were only read."""
        return [
            id
            for id, statements in self.statements.items()
            if self.is_complete or statements != self._decoded.get(id) or id in self._rebuilt or id in self._overruled
        ]

    def row(self, id: str) -> ProductRow:
        """Return the new state of a loaded product that still has statements.

        It is cached, so call it only after all changes are made.
        """
        if id not in self._rows:
            self._rows[id] = self.row_for(id, self.statements[id])
        return self._rows[id]

    def row_for(self, id: str, statements: list[Statement]) -> ProductRow:
        """Build a product from these statements, and return the row that says what differs from its stored node."""
        settings, stored, sources = self.settings, self.stored.get(id), encode(statements)
        product = build_product(id, statements, self.horizon.complete)
        if stored is None:
            links = {type: ends for type, ends in product.links(settings).items() if ends}
            return ProductRow(sources, product.properties(settings), links, True, product.dropped)
        old = self._stored_product(product, statements)
        same = old.entry == product.entry and all(
            old.get(name) == product.get(name) for name in {*old.hints, *product.hints}
        )
        rebuilt = id in self._rebuilt
        if same and not (rebuilt or stored.fee or self.is_complete or id in self._overruled):
            return ProductRow(sources, {}, {}, False, product.dropped)

        properties, links = product.properties(settings), product.links(settings)
        if not (rebuilt or self.is_complete or stored.fee != properties["fee"]):
            del properties["available"]  # Events do not put back on sale what the shop took off.
        changed = stored.fee != properties["fee"] or stored.available != properties.get("available", stored.available)
        if id not in self._relinked:
            old_links = links if same else old.links(settings)
            # The price ranges are a setting, which may have changed.
            stale = {type for type in links if links[type] != old_links[type] or (rebuilt and type == "IN_PRICE_RANGE")}
            links = {type: links[type] for type in stale}
        return ProductRow(sources, properties, links, changed or not same, product.dropped)

    def _stored_product(self, product: Product, statements: list[Statement]) -> Product:
        """Return `product` as it was before this update. `statements` are its new statements.

        Usually its catalogue entries have not changed, and are reused instead of being merged again.
        """
        before = self._decoded[product.id]
        if [one[:3] for one in before if one.kind != MENTION] != [one[:3] for one in statements if one.kind != MENTION]:
            return build_product(product.id, before)
        hints = build_product(product.id, [one for one in before if one.kind == MENTION]).hints
        return Product(product.id, product.catalogue, hints, merged=product.merged)

    def is_listed(self, id: str) -> bool:
        """Whether a catalogue lists this product, as the graph stands."""
        return id in self.stored and bool(self.stored[id].listed)

    def alters_matching(self, id: str) -> bool:
        """Whether writing this product may change which product some id resolves to.

        It may if its node is rebuilt, or if it gains an id that came with a name or SKU to match by.
        """
        if id in self._rebuilt:
            return True
        known = {one.id for one in self._decoded.get(id, ())} | {id}
        return any(
            one.id not in known and _can_match(Mention("", **one.value))
            for one in self.statements[id]
            if one.kind == MENTION
        )

    def is_rebuilt(self, id: str) -> bool:
        """Return whether this product's node is to be rewritten in full."""
        return id in self._rebuilt

    def refresh(self, ids: Sequence[str]) -> None:
        """Read these products again, under the event lock, and keep the mentions that posted events have added."""
        for id, now in nodes.read_products(self.store, ids).items():
            if (then := self.stored.get(id)) and then.sources == now.sources:
                continue
            known, leaving = self._decoded.get(id, []), self.moves.get(id, {})
            posted = [
                one._replace(loads=[load])
                for one in decode(id, now.sources)
                for load in one.loads
                if one.kind == MENTION
                and one.id not in leaving
                and not any(old[:3] == one[:3] and load in old.loads for old in known)
            ]
            self.stored[id], self.statements[id] = now, in_load_order(merged(self.statements[id] + posted))
            self._decoded[id] = decode(id, now.sources)
            self._rows.pop(id, None)

    def _read(self, ids: Iterable[str]) -> None:
        """Read those of these products that are not in `stored` yet from the graph."""
        if not self._has_all:
            self.stored |= nodes.read_products(self.store, [id for id in ids if id not in self.stored])

    def _read_all(self) -> None:
        """Read every product from the graph into `stored`, once."""
        if not self._has_all:
            self.stored = {product.id: product for product in nodes.all_products(self.store)} | self.stored
            self._has_all = True

    def _statements_of(self, id: str) -> list[Statement]:
        """Return a product's current statements, decoding the stored ones on first use. A new product has none."""
        if id not in self.statements:
            stored = self.stored.get(id)
            self.statements[id] = self._decoded[id] = decode(id, stored.sources) if stored else []
        return self.statements[id]

    def _add(self, id: str, statement: Statement) -> None:
        """Add a statement to a product's, compacting those of the permanent loads."""
        self.statements[id] = with_statement(self._statements_of(id), statement, self.horizon.permanent)

    def _changes_identity(self, holder: str, id: str, entry: Mapping[str, Any]) -> bool:
        """Whether a catalogue `entry` for `id` may change how ids are matched to products.

        It may if the product `holder` has no entry for `id` yet, or if the name, SKUs, variants or URL differ.
        """
        earlier = [one.value for one in self._statements_of(holder) if one.id == id and one.kind == ENTRY]
        current = {name: value for fields in earlier for name, value in fields.items()}
        return not earlier or matching_fields(current | dict(entry)) != matching_fields(current)

    def _any_misplaced(self, mentions: Sequence[Mention]) -> bool:
        """Whether a new name or SKU has changed which product one of these ids matches."""
        unlisted = [one.id for one in mentions if _can_match(one) and not self.is_listed(one.id)]
        if not unlisted or not nodes.has_catalogue(self.store):
            return False
        holders = {self.product_of[id] for id in unlisted}
        canonical = self.resolver.canonical_ids([one.id for holder in holders for one in self.statements[holder]])
        groups = defaultdict(list)
        for holder in holders:
            for one in self.statements[holder]:
                groups[canonical.get(one.id, one.id), holder].append(one)
        return any(
            self.resolver.finder.place(id, group) != holder
            for (id, holder), group in groups.items()
            if all(one.kind == MENTION for one in group)
        )


def _can_match(mention: Mention) -> bool:
    """Whether a mention has anything besides its id by which it might find a product."""
    return bool(mention.skus or mention.hints.keys() - {"price"})
