"""Erases customers from the graph, and recognises their ids afterwards by a keyed hash alone."""

import hmac
from collections.abc import Iterable, Sequence
from functools import partial

from neo4j import ManagedTransaction

from cartgraph.core.ids import Key
from cartgraph.cypher import query
from cartgraph.graphstore import attribution, event_totals
from cartgraph.graphstore.connection.store import Store, pages

CUSTOMERS_A_TRANSACTION = 1000


def erase(store: Store, key: Key, ids: Sequence[str]) -> int:
    """Erase these customers, their clicks and their aliases, and return how many of the customers existed.

    The ids' keyed hashes are stored first, so that no posted event brings anyone back. The aliases are deleted last, so
    that a second try after a kill still finds every id.
    """
    erased = 0
    with store.event_lock():
        for page in pages(ids):
            remember(store, [_hash(key, id) for id in page])
    for page in pages(ids, CUSTOMERS_A_TRANSACTION):
        with store.event_lock():
            erased += store.transaction(partial(_erase_customers, page))
    attribution.erase_clicks(store, ids)
    for page in pages(ids):
        store.write(query("forget/erase", Label="Alias"), ids=[f"customer:{id}" for id in page])
    event_totals.refresh_latest(store)
    return erased


def remember(store: Store, hashes: Sequence[str]) -> None:
    """Store the keyed hashes of erased ids, by which later loads recognise those ids and skip them."""
    store.write(query("forget/remember"), ids=hashes)


def forgotten(store: Store, key: Key, ids: Iterable[str]) -> set[str]:
    """Return those of the ids that have been erased."""
    found: set[str] = set()
    for page in pages(list(ids)):
        by_hash = {_hash(key, id): id for id in page}
        found.update(by_hash[known] for known in store.read(query("forget/known"), ids=list(by_hash))[0]["ids"])
    return found


def forgotten_in_graph(store: Store, key: Key) -> set[str]:
    """Return the erased ids that the graph holds again, as customers or aliases, which a restore can bring about."""
    customers, aliases = (store.read(query("backup/ids", Label=label))[0]["ids"] for label in ("Customer", "Alias"))
    aliases = [id.removeprefix("customer:") for id in aliases if id.startswith("customer:")]
    return forgotten(store, key, [*customers, *aliases])


def _erase_customers(ids: Sequence[str], tx: ManagedTransaction) -> int:
    """Delete these customers, subtract their events from the running totals, and return how many existed."""
    for type, count, latest in tx.run(query("forget/events"), ids=ids).values():
        event_totals.adjust(tx, {type: -count}, None, latest)
    return tx.run(query("forget/erase", Label="Customer"), ids=ids).value()[0]


def _hash(key: Key, id: str) -> str:
    """Return the HMAC of an id, which recognises an erased customer without storing the id itself."""
    return hmac.digest(key(), f"forgotten:{id}".encode(), "sha256").hex()
