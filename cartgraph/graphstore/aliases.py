"""Stores aliases: the links that say one id is another, and the canonical id that each id has as a result.

`kind` is "customer" or "product" throughout.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence

from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers.load_markers import renew_catalogue_version

Link = tuple[str, str]  # an alias, and the id that it is an alias of


def canonical_ids(store: Store, kind: str, ids: Sequence[str]) -> dict[str, str]:
    """Return the canonical id of each of these ids that is an alias."""
    found: dict[str, str] = {}
    for page in pages(ids):
        found |= zip(*store.read(query("aliases/canonical_ids"), prefix=f"{kind}:", ids=page)[0], strict=True)
    return found


def all_canonical_ids(store: Store, kind: str) -> dict[str, str]:
    """Return the canonical id of every alias."""
    return dict(zip(*store.read(query("aliases/all_canonical_ids"), prefix=f"{kind}:")[0], strict=True))


def resolve(store: Store, kind: str, ids: Sequence[str]) -> list[str]:
    """Return the ids, with each alias replaced by its canonical id."""
    found = canonical_ids(store, kind, list(dict.fromkeys(ids)))
    return [found.get(id, id) for id in ids]


def connected(store: Store, kind: str, ids: Iterable[str]) -> set[Link]:
    """Return every stored link in the connected components of these ids, by breadth-first search."""
    links: set[Link] = set()
    seen = frontier = set(ids)
    while frontier:
        cypher = query("aliases/links_around")
        reads = (store.read(cypher, prefix=f"{kind}:", ids=page) for page in pages(list(frontier)))
        found = {(alias, id) for [record] in reads for alias, id in record["links"]}
        frontier = {id for link in found for id in link} - seen
        links, seen = links | found, seen | frontier
    return links


def write_canonical_ids(store: Store, kind: str, canonical: Mapping[str, str]) -> None:
    """Store these ids with their canonical ids. Posted events resolve by them from then on."""
    for ids in pages(list(canonical)):
        others = [None if canonical[id] == id else canonical[id] for id in ids]
        with store.event_lock():
            store.write(query("aliases/write_ids"), prefix=f"{kind}:", ids=ids, canonical=others)
            if kind == "product":
                renew_catalogue_version(store)


def write_links(store: Store, kind: str, links: Sequence[Link], load: Load) -> None:
    """Store the alias links that a load gives. `write_canonical_ids` must have stored their ids first."""
    for page in pages(links):
        cypher = query("aliases/write_links")
        store.write(cypher, prefix=f"{kind}:", links=page, load=load.number, permanent=load.horizon.permanent)


def links_only_from(store: Store, kind: str, loads: Collection[int]) -> set[Link]:
    """Return the alias links that came only from these loads, and so would go if the loads were undone."""
    found = store.read(query("aliases/links_only_from"), prefix=f"{kind}:", loads=list(loads))[0]["links"]
    return set(map(tuple, found))


def withdraw_links(store: Store, loads: Collection[int]) -> None:
    """Undo these loads' alias links, and delete the links and ids that no other load has given."""
    store.write(query("aliases/withdraw_links"), loads=list(loads))
