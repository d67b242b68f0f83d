"""Hides ("withholds") published list edges to blocked products, so that even a query that ignores rules omits them.

A withheld edge stays in the graph with the version `-1 - version`, which matches no list's owner. The named queries
look at both versions and at the clock, so they show a product again the moment its block ends. Other queries do after
the next load or publish.
"""

from collections.abc import Collection

from cartgraph.cypher import query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store

LIST_TYPES = ("RECOMMENDED", "SIMILAR_TO", "BOUGHT_WITH", "VIEWED_WITH", "BEST_SELLER", "TRENDING")


def withhold_blocked(store: Store) -> None:
    """Hide the list edges to products that have become blocked, and restore those to products that no longer are.

    The `Cartgraph` node lists the withheld products, and publishing writes their new edges as withheld.
    """
    for blocked_ids, withheld_ids, interrupted in store.read(query("rules/withheld")):
        blocked, withheld = set(blocked_ids), set(withheld_ids)
        if blocked == withheld and not interrupted:
            return
        # If this is cut short, any of these products may have edges of both kinds, and the next call visits them all.
        schema.mark(store, withheld=sorted(blocked | withheld), withholding=True)
        _set_withheld(store, blocked if interrupted else blocked - withheld, withhold=True)
        _set_withheld(store, withheld - blocked, withhold=False)
        schema.mark(store, withheld=sorted(blocked) or None, withholding=None)


def _set_withheld(store: Store, products: Collection[str], withhold: bool) -> None:
    """Hide the published list edges that lead to these products or, if `withhold` is false, restore them."""
    if products:
        with store.session() as session:
            session.run(query("rules/withhold", TYPES=LIST_TYPES), ids=list(products), withhold=withhold).consume()
