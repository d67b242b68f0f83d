"""Writes a `ProductUpdate` to the graph, and moves the events and triples of the ids that change product.

A product keeps an id's statements until that id's events have left it, so a job that is killed finds the rest to move
when it is run again.
"""

from collections.abc import Callable, Sequence
from functools import partial

from cartgraph.core.runtime.progress import progress
from cartgraph.graphstore.connection.store import pages
from cartgraph.graphstore.writers import load_markers, nodes
from cartgraph.graphstore.writers.nodes import ProductBatch
from cartgraph.shop.identity.statements import decode, in_load_order
from cartgraph.shop.ingest.fact_writers import event_writer, triple_writer
from cartgraph.shop.ingest.product_update import ProductRow, ProductUpdate

PRODUCTS_A_WRITE = 5000
PRODUCTS_A_MOVE = 500

Create = Callable[[ProductBatch], None]


def write_products(update: ProductUpdate, create: Create | None = None) -> bool:
    """Write the update to the graph, and return whether any product changed.

    `create`, if given, is called with each batch of new products instead of writing them to Neo4j. The offline importer
    uses it to collect them in files.
    """
    store, changed = update.store, bool(update.moves)
    create = create or partial(nodes.create_products, store)
    affected = update.affected()
    departing = [id for id in affected if id in update.moves or not update.statements[id]]
    targets = {target for leaving in update.moves.values() for target in leaving.values()}
    staying = [id for id in sorted(set(affected) - set(departing)) if _needs_writing(update, id)]
    with progress("Writing products", len(staying) + len(departing)) as advance:
        for ids in pages(staying, PRODUCTS_A_WRITE):
            with store.event_lock():
                update.refresh(ids)
                changed |= _write_rows(update, {id: update.row(id) for id in ids}, create)
            advance(len(ids))
        if both := sorted(targets.intersection(departing)):
            with store.event_lock():
                update.refresh(both)
                _write_rows(update, {id: _row_before_departures(update, id) for id in both}, create)
        event_writer.move_product_events(store, update.moves)
        for ids in pages(departing, PRODUCTS_A_MOVE):
            with store.event_lock():
                changed |= _finish_departures(update, ids, create)
            advance(len(ids))
    update.changed |= changed
    return update.changed


def _needs_writing(update: ProductUpdate, id: str) -> bool:
    """Return whether a product's properties, relationships or statements differ from those stored."""
    row = update.row(id)
    return row.changed or update.is_rebuilt(id) or row.sources != update.stored[id].sources


def _row_before_departures(update: ProductUpdate, id: str) -> ProductRow:
    """Return an interim state for a product that both receives ids from other products and loses some to them.

    It has the product's new statements, and still those of the ids that are leaving, whose events have not moved yet.
    """
    leaving = [one for one in decode(id, update.stored[id].sources) if one.id in update.moves[id]]
    return update.row_for(id, in_load_order(update.statements[id] + leaving))


def _finish_departures(update: ProductUpdate, ids: Sequence[str], create: Create) -> bool:
    """Finish moving the events and triples of the ids that leave these products, and return whether any changed.

    Each product is then rewritten, or deleted if it has no statement left.
    """
    store, moves = update.store, {id: update.moves[id] for id in ids if id in update.moves}
    update.refresh(ids)
    event_writer.move_product_events(store, moves)  # those that were posted meanwhile
    gone = [id for id in ids if not update.statements[id]]
    triple_writer.move_product_triples(store, moves, gone)
    changed = _write_rows(update, {id: update.row(id) for id in ids if update.statements[id]}, create)
    nodes.delete_products(store, gone, listed=True)
    load_markers.renew_catalogue_version(store)
    return changed or bool(gone)


def _write_rows(update: ProductUpdate, rows: dict[str, ProductRow], create: Create) -> bool:
    """Write the rows to the graph, and return whether any product visibly changed.

    New products are created, changed ones are rewritten, and the others get only their new statements.
    """
    new, rewritten, sources = ProductBatch(), ProductBatch(), {}
    for id, row in rows.items():
        if id not in update.stored:
            new.add(id, row.properties | {"sources": row.sources}, row.links)
        elif row.changed or update.is_rebuilt(id):
            rewritten.add(id, row.properties | {"sources": row.sources}, row.links)
        else:
            sources[id] = row.sources
    if new.properties:
        create(new)
    if rewritten.properties:
        nodes.update_products(update.store, rewritten)
    if sources:
        nodes.set_product_sources(update.store, sources)
    if any(update.alters_matching(id) for id in rows):
        load_markers.renew_catalogue_version(update.store)
    return any(row.changed for row in rows.values())
