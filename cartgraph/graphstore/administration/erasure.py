"""Erases customers, and knows them again by a keyed hash alone."""

import hmac
from collections.abc import Iterable, Sequence

from cartgraph.core.ids import Key
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.lists import list_reader


def erase(store: Store, key: Key, ids: Sequence[str]) -> int:
    """Returns how many customers the graph had of them. Aliases go last, so that a second try still finds the rest."""
    erased = 0
    for page in pages(ids, 1000):
        store.write(query("forget/remember"), ids=[_hash(key, id) for id in page])
        erased += store.write(query("forget/erase", Label="Customer"), ids=page)[0]["erased"]
    for page in pages(ids):
        store.write(query("forget/erase", Label="Alias"), ids=[f"customer:{id}" for id in page])
    return erased


def forgotten(store: Store, key: Key, ids: Iterable[str]) -> set[str]:
    """Those of the ids that were erased."""
    known = list_reader.names(store, "Forgotten")
    return {id for id in ids if _hash(key, id) in known}


def _hash(key: Key, id: str) -> str:
    return hmac.digest(key(), f"forgotten:{id}".encode(), "sha256").hex()
