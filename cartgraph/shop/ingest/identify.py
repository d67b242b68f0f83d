"""Whom a spool's rows belong to, which only the graph can say: aliases, the forgotten, and the control group."""

from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from cartgraph.core.control_group import control_group
from cartgraph.core.ids import GUEST_PREFIX, key_of
from cartgraph.graphstore import aliases, graph_counts
from cartgraph.graphstore.administration import erasure
from cartgraph.graphstore.lists import control_marks
from cartgraph.graphstore.shop_state import read_state
from cartgraph.graphstore.writers import load_markers
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.shop.workspace import Workspace

# For each kind of file: its table in the spool, and the columns that hold a customer in the rows that match.
PLACES = {
    "events": ("all_lines", {"customer_id": "true"}),
    "customers": ("all_customers", {"customer_id": "true"}),
    "triples": ("all_triples", {"subject": "subject_label = 'Customer'", "object": "object_label = 'Customer'"}),
    "aliases": ("all_aliases", {"old": "sort = 'customer'", "new": "sort = 'customer'"}),
}
FORGOTTEN = "a customer who was forgotten"


def skip_forgotten(workspace: Workspace, spool: Spool, kind: str) -> bool:
    """Returns whether any row names one."""
    store, key = workspace.store, key_of(workspace.home)
    if kind not in PLACES or not graph_counts.count(store, "Forgotten"):
        return False
    load_markers.require_key(store, key())  # under another key their hashes would match nobody
    if not (gone := list(erasure.forgotten(store, key, chain.from_iterable(_customers(spool, kind))))):
        return False
    table, columns = PLACES[kind]
    theirs = " OR ".join(f"({rows} AND {column} IN (SELECT unnest($ids)))" for column, rows in columns.items())
    where = f"WHERE verdict IS NULL AND ({theirs})"
    skipped = f"SELECT DISTINCT source, line, '{FORGOTTEN}', NULL, false FROM {table} {where}"
    spool.run(f"INSERT INTO skipped {skipped}", ids=gone)
    spool.run(f"DELETE FROM {table} {where}", ids=gone)
    return True


def follow_aliases(workspace: Workspace, spool: Spool, kind: str) -> bool:
    """Put each alias's rows under the id that it stands for. Returns whether there were any."""
    if kind not in PLACES or kind == "aliases" or not graph_counts.count(workspace.store, "Alias"):
        return False
    meant: dict[str, str] = {}
    for ids in _customers(spool, kind):
        meant |= aliases.canonical_ids(workspace.store, "customer", ids)
    if not meant:
        return False
    spool.db.from_arrow(pa.table({"alias": list(meant), "meant": list(meant.values())})).create("people")
    table, columns = PLACES[kind]
    more = f", origin = alias, guest = meant ^@ '{GUEST_PREFIX}'" if kind == "events" else ""
    for column, rows in columns.items():
        spool.run(f"UPDATE {table} SET {column} = meant{more} FROM people WHERE {rows} AND {column} = alias")
    return True


def assign_groups(workspace: Workspace, spool: Spool, kind: str) -> None:
    """New customers join the control group at once, or they would see the other group's lists until a publish."""
    if kind in PLACES and (share := read_state(workspace.store).holdout):
        for ids in _customers(spool, kind):
            ids = aliases.resolve(workspace.store, "customer", ids) if kind == "aliases" else ids
            control_marks.mark(workspace.store, control_group(ids, share))


def _customers(spool: Spool, kind: str) -> Iterator[list[str]]:
    table, columns = PLACES[kind]
    each = (
        f"SELECT DISTINCT {one} AS id FROM {table} WHERE verdict IS NULL AND {rows}" for one, rows in columns.items()
    )
    return (batch["id"].to_pylist() for batch in spool.batches(" UNION ".join(each), 100_000))
