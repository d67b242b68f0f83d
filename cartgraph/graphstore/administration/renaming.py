"""Gives customers and their aliases other ids in place, which keeps their published lists."""

from collections.abc import Mapping

from neo4j import ManagedTransaction

from cartgraph.core.vocabulary import STORED_EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages

PREFIX = "customer:"


def customer_ids(store: Store) -> set[str]:
    """Return the ids of all customers, and all ids that their aliases name."""
    customers, aliases = (store.read(query("backup/ids", Label=label))[0]["ids"] for label in ("Customer", "Alias"))
    return {*customers, *(id.removeprefix(PREFIX) for id in aliases if id.startswith(PREFIX))}


def rename_customers(store: Store, new_ids: Mapping[str, str]) -> list[str]:
    """Rename customers by `new_ids`, a map from old id to new, wherever no other customer has the new id.

    Returns the old ids that remain, which the caller must merge into the customers that have their new ids.
    """
    one_for_each = {new: old for old, new in new_ids.items()}
    for page in pages(list(one_for_each), 5000):
        store.write(query("history/rename_customers"), old=[one_for_each[new] for new in page], new=page)
    found = (store.read(query("load/existing", Label="Customer"), ids=page) for page in pages(list(new_ids)))
    return [id for [record] in found for id in record["ids"]]


def rename_aliases(store: Store, new_ids: Mapping[str, str]) -> None:
    """Rename customer ids by `new_ids` in events' `origins`, in aliases' canonical ids, and lastly in the aliases.

    An event's origin is the alias that it was loaded under.
    """
    with store.session() as session:
        session.run(query("history/rename_origins", EVENTS=STORED_EVENT_TYPES), new=dict(new_ids)).consume()
    store.write(query("history/rename_canonical_ids"), prefix=PREFIX, new=dict(new_ids))

    def rename_alias_nodes(tx: ManagedTransaction) -> None:
        """Move the links of each alias node in `found` to the node with its new id."""
        for id in found:  # one at a time, so that a link between two of them follows both
            tx.run(query("history/rename_alias"), old=id, new=PREFIX + new_ids[id.removeprefix(PREFIX)]).consume()

    for page in pages([PREFIX + id for id in new_ids], 2000):
        found = store.read(query("load/existing", Label="Alias"), ids=page)[0]["ids"]
        store.transaction(rename_alias_nodes)
