"""Writes triples, and keeps them with the right node when products come later or are merged."""

from collections.abc import Mapping

from neo4j import ManagedTransaction

from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers.nodes import merge_nodes


def write_triples(
    store: Store, labels: tuple[str, str], type: str, subjects: list[str], objects: list[str], untyped: bool = False
) -> bool:
    """Products must exist already. `untyped` subjects are entities until they become products."""

    def work(tx: ManagedTransaction) -> bool:
        for label, ids in zip(labels, (subjects, objects), strict=True):
            if label != "Product":
                merge_nodes(tx, label, dict.fromkeys(ids))
        cypher = query("load/write_triples", Subject=labels[0], TYPE=type, Object=labels[1])
        result = tx.run(cypher, subjects=subjects, objects=objects, untyped=untyped or None)
        return result.consume().counters.contains_updates

    return store.transaction(work)


def untyped_subjects(store: Store) -> list[str]:
    return store.read(query("load/untyped_subjects"))[0]["ids"]


def promote_subjects(store: Store, targets: Mapping[str, str]) -> None:
    """Hand the untyped triples of each entity to the product that it turned out to be."""
    store.write(query("load/promote_subjects"), entities=list(targets), products=list(targets.values()))


def absorb_products(store: Store, targets: Mapping[str, str]) -> None:
    """Hand each product's triples to its target, and delete it. Its events must have moved."""
    cypher = query("load/absorb_products")

    def work(tx: ManagedTransaction) -> None:
        # One at a time, so that a triple between two of them follows both.
        for old, new in targets.items():
            tx.run(cypher, old=old, new=new).consume()

    store.transaction(work)
