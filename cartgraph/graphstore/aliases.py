"""The statements that one id is another, and what each id stands for as a result."""

from collections.abc import Iterable, Mapping, Sequence

from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages

Statement = tuple[str, str]  # an alias and an id


def canonical_ids(store: Store, kind: str, ids: Sequence[str]) -> dict[str, str]:
    """What those of the ids that are aliases stand for. `kind` is customer or product."""
    found: dict[str, str] = {}
    for page in pages(ids):
        found |= zip(*store.read(query("aliases/meant"), prefix=f"{kind}:", ids=page)[0], strict=True)
    return found


def resolve(store: Store, kind: str, ids: Sequence[str]) -> list[str]:
    """The ids, with each alias replaced by what it stands for."""
    found = canonical_ids(store, kind, list(dict.fromkeys(ids)))
    return [found.get(id, id) for id in ids]


def connected(store: Store, kind: str, ids: Iterable[str]) -> set[Statement]:
    """Every stored statement that a chain of them joins to any of the ids."""
    statements: set[Statement] = set()
    seen = fresh = set(ids)
    while fresh:
        reads = (store.read(query("aliases/around"), prefix=f"{kind}:", ids=page) for page in pages(list(fresh)))
        found = {(alias, id) for [record] in reads for alias, id in record["statements"]}
        fresh = {id for statement in found for id in statement} - seen
        statements, seen = statements | found, seen | fresh
    return statements


def write(store: Store, kind: str, statements: Sequence[Statement], meanings: Mapping[str, str]) -> None:
    """`meanings` has every id of the statements, and of those that they are connected to."""
    for ids in pages(list(meanings)):
        others = [None if meanings[id] == id else meanings[id] for id in ids]
        store.write(query("aliases/name"), prefix=f"{kind}:", ids=ids, meant=others)
    for page in pages(statements):
        store.write(query("aliases/state"), prefix=f"{kind}:", statements=page)
