"""Withholds the result edges of blocked products, so that even a query that knows nothing of rules omits them.

A withheld edge stays in the graph with a version that matches no owner. The library's queries look at both versions and
at the clock, so they show a product again the moment its block ends. Other queries do after the next load or publish.
"""

from collections.abc import Collection

from cartgraph.cypher import query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store

LIST_TYPES = ("RECOMMENDED", "SIMILAR_TO", "BOUGHT_WITH", "VIEWED_WITH", "BEST_SELLER", "TRENDING")


def withhold_blocked(store: Store) -> None:
    """Withhold the edges of products that have become blocked, and restore those of products that no longer are.

    The `Cartgraph` node lists the withheld products, and publishing writes their new edges as withheld.
    """
    for blocked_ids, withheld_ids, interrupted in store.read(query("rules/withheld")):
        blocked, withheld = set(blocked_ids), set(withheld_ids)
        if blocked == withheld and not interrupted:
            return
        # If this is cut short, any of these products may have edges of both kinds, and the next call visits them all.
        schema.mark(store, withheld=sorted(blocked | withheld), withholding=True)
        _change(store, blocked if interrupted else blocked - withheld, withhold=True)
        _change(store, withheld - blocked, withhold=False)
        schema.mark(store, withheld=sorted(blocked) or None, withholding=None)


def _change(store: Store, products: Collection[str], withhold: bool) -> None:
    if products:
        with store.session() as session:
            session.run(query("rules/withhold", TYPES=LIST_TYPES), ids=list(products), withhold=withhold).consume()
