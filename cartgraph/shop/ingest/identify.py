"""The second step of a load: which customers and products its rows are about, which only the graph can say."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.control_group import control_group
from cartgraph.core.ids import GUEST_PREFIX, key_of
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import DAY, UNDATED
from cartgraph.graphstore import aliases, graph_counts
from cartgraph.graphstore.administration import erasure
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.lists import control_marks
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.shop_state import read_state
from cartgraph.graphstore.writers import load_markers, nodes
from cartgraph.graphstore.writers.events import purchases_of_orders
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.products.product import Mention
from cartgraph.loaders.tables import events, order_refunds, products, triples
from cartgraph.shop.identity.product_resolver import ProductResolver
from cartgraph.shop.identity.statements import decode
from cartgraph.shop.ingest.event_records import given_ids
from cartgraph.shop.ingest.product_update import ProductUpdate
from cartgraph.shop.workspace import Workspace

# For each kind of file: its table in the spool, and each column that holds a customer, with SQL for the rows where.
CUSTOMER_COLUMNS = {
    "events": ("all_lines", {"customer_id": "true"}),
    "customers": ("all_customers", {"customer_id": "true"}),
    "triples": ("all_triples", {"subject": "subject_label = 'Customer'", "object": "object_label = 'Customer'"}),
    "aliases": ("all_aliases", {"old": "sort = 'customer'", "new": "sort = 'customer'"}),
}
FORGOTTEN = "a customer who was forgotten"
EXPIRED = "older than keep_days"


def identify_customers(workspace: Workspace, spool: Spool, kind: str) -> bool:
    """Resolve the customers in the spool (a load's staged rows) against the graph. Return whether any row changed.

    `kind` is the kind of load, such as "events". Refunds are matched to stored orders, the rows of forgotten customers
    and expired events are skipped, and the events of aliases are put under their canonical ids.
    """
    changed = kind == "events" and _find_refunded_orders(workspace.store, spool)
    changed |= kind in CUSTOMER_COLUMNS and _skip_forgotten(workspace, spool, kind)
    if kind == "events":
        changed |= _skip_expired(workspace, spool)
        changed |= follow_aliases(workspace, spool)
    return changed


def identify_products(
    workspace: Workspace, spool: Spool, kind: str, sources: Sequence[StagedSource], load: Load, complete: bool
) -> ProductUpdate:
    """Match a load's staged rows to products, and return the changes to them. The graph is not written to.

    `kind` is the kind of load, such as "events". `complete` says that a catalogue lists every product on sale.
    """
    update = ProductUpdate(workspace.store, spool.settings, load.horizon)
    with spinner("Matching products"):
        if kind == "products":
            update.add_entries(list(products.entries(spool, sources)), load.number, complete)
        elif kind == "triples":
            update.add_mentions(list(triples.product_mentions(spool)), load.number)
        elif kind == "events":
            update.add_mentions(event_mentions(spool, update.resolver), load.number)
            spool.rename({id: product for id, product in update.product_of.items() if id != product})
    return update


def event_mentions(spool: Spool, resolver: ProductResolver) -> list[Mention]:
    """Return a `Mention` of each product that the staged events name.

    A row first takes its SKU as its product id if the catalogue lists only the SKU, so the catalogue is read only if
    some row has both.
    """
    events.prefer_listed_ids(spool, lambda id: resolver.finder.current.by_id(id))
    return list(events.mentions(spool))


def follow_aliases(workspace: Workspace, spool: Spool) -> bool:
    """Put each alias's events under its canonical id, with the alias as their origin. Return whether there were any."""
    if not graph_counts.count(workspace.store, "Alias"):
        return False
    canonical: dict[str, str] = {}
    for ids in spooled_customers(spool, "events"):
        canonical |= aliases.canonical_ids(workspace.store, "customer", ids)
    if canonical:
        spool.db.from_arrow(pa.table({"alias": list(canonical), "canonical": list(canonical.values())})).create(
            "people"
        )
        spool.run(f"""
            UPDATE all_lines SET customer_id = canonical, origin = alias, guest = canonical ^@ '{GUEST_PREFIX}'
            FROM people WHERE customer_id = alias""")
    return bool(canonical)


def assign_control_group(store: Store, batches: Iterable[Sequence[str]]) -> None:
    """Mark those of these customers who fall in the A/B test's control group. `batches` holds lists of their ids.

    This is done at load time, or new customers would get the other group's lists until the next publish.
    """
    if share := read_state(store).holdout:
        for ids in batches:
            control_marks.mark(store, control_group(aliases.resolve(store, "customer", ids), share))


def spooled_customers(spool: Spool, kind: str) -> Iterator[list[str]]:
    """Yield the distinct customer ids of the spool's rows, in batches."""
    if kind in CUSTOMER_COLUMNS:
        table, columns = CUSTOMER_COLUMNS[kind]
        selects = (
            f"SELECT DISTINCT {column} AS id FROM {table} WHERE verdict IS NULL AND {rows}"
            for column, rows in columns.items()
        )
        yield from (batch["id"].to_pylist() for batch in spool.batches(" UNION ".join(selects), 100_000))


def _find_refunded_orders(store: Store, spool: Spool) -> bool:
    """Fill in refunds that name only an order from its stored purchases. Return whether any purchase was found."""
    if not (orders := order_refunds.unmatched_orders(spool)) or not len(found := purchases_of_orders(store, orders)):
        return False
    customer, product = given_ids(found, "customer"), given_ids(found, "product")
    # A refund may give only a SKU of a product that was bought under its name.
    skus = {
        id: sorted({id, *(sku for one in decode(id, stored.sources) for sku in one.value.get("skus") or ())})
        for id, stored in nodes.read_products(store, pc.unique(found["product_id"]).to_pylist()).items()
    }
    columns = {"order_id": found["session"], "customer_id": customer, "product_id": product}
    columns["skus"] = pa.array([skus.get(id, []) for id in found["product_id"].to_pylist()], pa.list_(pa.string()))
    spool.db.from_arrow(pa.table(columns | {"guest": pc.starts_with(customer, GUEST_PREFIX)})).create("bought")
    order_refunds.attach_refunds(spool, "(SELECT *, unnest(list_append(skus, product_id)) AS sku FROM bought)")
    return True


def forgotten_among(workspace: Workspace, ids: Iterable[str]) -> set[str]:
    """Return those of these customers who have been forgotten."""
    store, key = workspace.store, key_of(workspace.home)
    if not graph_counts.count(store, "Forgotten"):
        return set()
    load_markers.require_key(store, key())  # under another key their hashes would match nobody
    return erasure.forgotten(store, key, ids)


def expiry_cutoff(workspace: Workspace) -> int:
    """Return the time before which `keep_days` has deleted events, or UNDATED if it has not."""
    days = workspace.settings.load.keep_days
    if not days or (now := read_state(workspace.store).expired_at) is None:
        return UNDATED
    return now - days * DAY


def _skip_forgotten(workspace: Workspace, spool: Spool, kind: str) -> bool:
    """Skip the rows about customers whom `forget` has erased, and return whether there were any."""
    gone = list(forgotten_among(workspace, chain.from_iterable(spooled_customers(spool, kind))))
    # Format 1 did not hash people's names, so it knew those that it forgot as they were typed.
    gone += [spool.hashed_names[typed] for typed in forgotten_among(workspace, spool.hashed_names)]
    if not gone:
        return False
    table, columns = CUSTOMER_COLUMNS[kind]
    theirs = " OR ".join(f"({rows} AND {column} IN (SELECT unnest($ids)))" for column, rows in columns.items())
    return _skip(spool, table, theirs, FORGOTTEN, ids=gone)


def _skip_expired(workspace: Workspace, spool: Spool) -> bool:
    """Skip the events that `keep_days` has deleted, so that a full export does not bring them back every night."""
    if (cutoff := expiry_cutoff(workspace)) == UNDATED:
        return False
    return _skip(spool, "all_lines", f"time > {UNDATED} AND time < $cutoff", EXPIRED, cutoff=cutoff)


def _skip(spool: Spool, table: str, condition: str, reason: str, **parameters: object) -> bool:
    """Move the rows that meet an SQL condition to the spool's skipped rows. Return whether there were any."""
    where = f"WHERE verdict IS NULL AND ({condition})"
    skipped = f"SELECT DISTINCT source, line, '{reason}', NULL, false FROM {table} {where}"
    spool.run(f"INSERT INTO skipped {skipped}", **parameters)
    return spool.rows(f"DELETE FROM {table} {where}", **parameters)[0][0] > 0
