"""Adds and removes aliases, so that each person and each product is one node whatever ids it came under."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial

from cartgraph.core.runtime.progress import progress, spinner
from cartgraph.graphstore import aliases
from cartgraph.graphstore.aliases import Link
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers import nodes
from cartgraph.loaders.tables.aliases import Group, groups
from cartgraph.shop.ingest.fact_writers import customer_writer, event_writer, triple_writer

IDS_A_MERGE = 2000


def write_links(store: Store, load: Load, kind: str, stated: set[Link]) -> tuple[list[Group], bool]:
    """Store the (alias, id) links of `kind`, "customer" or "product", and the canonical ids that follow from them.

    Returns the groups of connected ids, and whether any link is new. No events are moved yet. The links are stored
    first, so that a load which was killed finds what is left to move when it is repeated.
    """
    with spinner("Storing aliases"):
        known = aliases.connected(store, kind, {id for link in stated for id in link})
        found = list(groups(stated | known, kind))
        aliases.write_canonical_ids(store, kind, canonical_ids(found))
        aliases.write_links(store, kind, sorted(stated), load)
    return found, bool(stated - known)


def unlink(store: Store, loads: Collection[int], kind: str) -> list[dict[str, str]]:
    """Recompute and store canonical ids as if these loads' aliases of `kind`, "customer" or "product", were gone.

    Returns a map from id to new canonical id for each group of ids that used to be connected. The alias links stay
    until everything has moved, so that an unload which was killed finds the same ids again.
    """
    leaving = aliases.links_only_from(store, kind, loads)
    known = aliases.connected(store, kind, {id for link in leaving for id in link})
    canonical = {id: id for link in known for id in link} | canonical_ids(groups(known - leaving, kind))
    aliases.write_canonical_ids(store, kind, canonical)
    return [{id: canonical[id] for id in group.meanings} for group in groups(known, kind)]


def move_customers(store: Store, components: Collection[Mapping[str, str]]) -> bool:
    """Move events, triples and segments to their customers' canonical ids, and return whether anything moved.

    Each of `components` is a group of ids that aliases connect or used to connect, as a map from each id to its
    canonical id.
    """
    changed = False
    with progress("Merging customers", sum(map(len, components))) as advance:
        for batch in _batches(components):
            for move in (
                event_writer.move_customer_events,
                triple_writer.move_customer_triples,
                customer_writer.move_segments,
            ):
                changed |= move(store, batch)
            with store.event_lock():
                former = [id for id, canonical in batch.items() if id != canonical]
                store.transaction(partial(nodes.delete_orphans, label="Customer", ids=former))
            advance(len(batch))
    return changed


def canonical_ids(found: Iterable[Group]) -> dict[str, str]:
    """Merge the groups into one map from each id to its canonical id."""
    return {id: canonical for group in found for id, canonical in group.meanings.items()}


def _batches(components: Iterable[Mapping[str, str]]) -> Iterator[dict[str, str]]:
    """Merge components into batches of about IDS_A_MERGE ids, never splitting a component."""
    batch: dict[str, str] = {}
    for component in components:
        batch |= component
        if len(batch) >= IDS_A_MERGE:
            yield batch
            batch = {}
    if batch:
        yield batch
