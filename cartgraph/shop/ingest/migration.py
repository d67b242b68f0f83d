"""Brings a graph of an earlier format up to date.

Format 2 adds the load history. A fact that names no load counts as permanent, so most facts need no rewriting. It also
hashes the customer ids that are people's names. Each step is safe to repeat and the format number is set last, so a
migration that is killed is finished by the next command.
"""

from collections.abc import Mapping

from cartgraph.core.ids import Key, is_name, stored_id
from cartgraph.core.runtime.progress import log
from cartgraph.graphstore import event_totals, load_history, schema
from cartgraph.graphstore.administration import renaming
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.lists import rules
from cartgraph.graphstore.writers import load_markers


def migrate(store: Store, key: Key) -> None:
    """Migrate the graph if it has an earlier format. Call it under the writers' lock."""
    if (found := schema.check(store)) == schema.FORMAT:
        return
    log.info("Upgrading the graph from format %d to format %d", found, schema.FORMAT)
    if stored := [rule.properties() for rule in rules.stored(store)]:
        load_history.keep_first_rules(store, stored)
    if names := [id for id in renaming.customer_ids(store) if is_name(id)]:
        load_markers.require_key(store, key())
        _hash_names(store, {name: stored_id(name, key) for name in names})
    event_totals.recount(store)
    schema.mark(store, format=schema.FORMAT)


def _hash_names(store: Store, hashed: Mapping[str, str]) -> None:
    """Rename customers and their aliases. Spellings that differ only in letter case become one customer."""
    from cartgraph.shop.ingest.fact_writers.alias_writer import move_customers  # slow to import, and seldom needed

    spellings: dict[str, dict[str, str]] = {}
    for name in renaming.rename_customers(store, hashed):
        spellings.setdefault(hashed[name], {hashed[name]: hashed[name]})[name] = hashed[name]
    move_customers(store, spellings.values())
    renaming.rename_aliases(store, hashed)
