"""Moves events to the customer whom their id stands for. Each remembers that id, so it can move again."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from neo4j import ManagedTransaction

from cartgraph.core.ids import GUEST_PREFIX
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers.event_edges import EVENTS, edges_of, resolve_events
from cartgraph.graphstore.writers.events import edge_statements, read_events, run_statements


def merge_customers(store: Store, meanings: Mapping[str, str]) -> bool:
    """`meanings` has every id that is connected to any other in it. One transaction, so no event is ever lost."""
    events = read_events(store, list(meanings))
    holders, origins = events["customer_id"].to_pylist(), events["origin"].to_pylist()
    origins = [origin or holder for origin, holder in zip(origins, holders, strict=True)]
    owners = [meanings.get(origin, origin) for origin in origins]
    moves = {(holder, owner) for holder, owner in zip(holders, owners, strict=True) if holder != owner}
    involved = sorted({id for move in moves for id in move})
    columns = {
        "customer_id": owners,
        "guest": [owner.startswith(GUEST_PREFIX) for owner in owners],
        "origin": ["" if origin == owner else origin for origin, owner in zip(origins, owners, strict=True)],
    }
    moved = pa.table({name: columns.get(name, events[name]) for name in EVENTS.names}, EVENTS)
    moved = moved.filter(pc.is_in(events["customer_id"], pa.array(involved, pa.string())))
    aliases = sorted(id for id, meant in meanings.items() if id != meant)

    def work(tx: ManagedTransaction) -> bool:
        if involved:
            tx.run(query("load/delete_events"), customers=involved, products=None).consume()
            run_statements(edge_statements("load/create_events", edges_of(resolve_events(moved))), tx)
        absorbed = tx.run(query("aliases/absorb_customers"), ids=aliases, meant=[meanings[id] for id in aliases])
        changed = absorbed.consume().counters.contains_updates
        tx.run(query("aliases/drop_bare"), ids=involved).consume()
        return changed or bool(involved)

    return store.transaction(work)
