"""Reads and writes triples. Each relationship lists the loads that stated it, and the ids that they gave."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from neo4j import ManagedTransaction, Record

from cartgraph.core.vocabulary import LABELS
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.writers.nodes import delete_orphans, merge_nodes

UNTYPED_MARK = "?"


class Triple(NamedTuple):
    """A statement: one triple as one load gave it, with both the given ids and those of the nodes that they mean."""

    subject_label: str
    type: str
    object_label: str
    subject: str
    object: str
    given_subject: str  # the ids as the load gave them, before aliases and catalogue matching
    given_object: str
    untyped: bool  # the subject was given no type, so it is a product if its id is one, and otherwise an entity
    load: int


def write_triples(store: Store, new: Sequence[Triple], old: Sequence[Triple] = (), permanent: int = -1) -> bool:
    """Add the `new` triples and remove the `old` in one transaction, and return whether a relationship was created.

    Products must exist already, and customers and entities that are left with no data are deleted. Loads numbered up to
    `permanent` can no longer be undone, so a repeat of a triple that one of them gave is not stored.
    """

    def work(tx: ManagedTransaction) -> bool:
        """Remove the old statements, add the new, and delete the nodes that are left with nothing."""
        for names, columns in _query_batches(old):
            tx.run(query("load/delete_triples", **names), columns).consume()
        created = 0
        for names, columns in _query_batches(new):
            for label, ids in ((names["Subject"], columns["subjects"]), (names["Object"], columns["objects"])):
                if label != "Product":
                    merge_nodes(tx, label, dict.fromkeys(ids))
            created += tx.run(query("load/write_triples", **names), columns, permanent=permanent).value()[0]
        for label in ("Customer", "Entity") if old else ():
            subjects = [triple.subject for triple in old if triple.subject_label == label]
            delete_orphans(tx, label, subjects + [triple.object for triple in old if triple.object_label == label])
        return created > 0

    return store.transaction(work)


def triples_at(store: Store, label: str, ids: Sequence[str]) -> list[Triple]:
    """Read the statements of every triple that starts or ends at these nodes."""
    cypher = query("load/triples_at", Label=label)
    found = (_parse_triples(store.read(cypher, ids=page, labels=list(LABELS))) for page in pages(ids, 2000))
    return list(dict.fromkeys(triple for page in found for triple in page))


def triples_with_loads(store: Store, loads: Collection[int], renamed: bool) -> list[Triple]:
    """Scan for the triples that these loads stated and, if `renamed`, those that were given under other ids."""
    cypher = query("load/triples_with_loads")
    return list(_parse_triples(store.read(cypher, loads=list(loads), renamed=renamed, labels=list(LABELS))))


def untyped_subjects(store: Store) -> list[str]:
    """Return the ids of the Entity nodes that were made for triples whose subject was given no type."""
    return store.read(query("load/untyped_subjects"))[0]["ids"]


def _query_batches(triples: Iterable[Triple]) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """Group triples into batches for one query each, and yield each batch's placeholder names and parameters.

    No batch touches a relationship twice.
    """
    groups, seen = defaultdict(list), Counter[tuple[object, ...]]()
    for triple in triples:
        seen[edge := triple[:5]] += 1
        groups[triple[:3], triple.untyped and triple.subject_label == "Entity", seen[edge]].append(triple)
    for ((subject_label, type, object_label), untyped, _), group in groups.items():
        columns = {
            "subjects": [triple.subject for triple in group],
            "objects": [triple.object for triple in group],
            "loads": [triple.load for triple in group],
            "given": list(map(_encode_given, group)),
            "untyped": untyped or None,
        }
        yield {"Subject": subject_label, "TYPE": type, "Object": object_label}, columns


def _encode_given(triple: Triple) -> str:
    """Encode how a load gave a triple, for the relationship's `given` list.

    The text is UNTYPED_MARK if the subject had no type, followed by the given ids as JSON if they are not the nodes'
    own.
    """
    mark = UNTYPED_MARK if triple.untyped else ""
    if triple.given_subject == triple.subject and triple.given_object == triple.object:
        return mark
    return mark + json.dumps([triple.given_subject, triple.given_object], ensure_ascii=False)


def _parse_triples(groups: Iterable[Record]) -> Iterator[Triple]:
    """Yield a `Triple` for each load that gave each relationship in a query's result. It undoes `_encode_given`."""
    for subject_label, type, object_label, edges in groups:
        for subject, object, loads, given, untyped in edges:
            loads = loads or [0]
            for load, text in zip(loads, given or [UNTYPED_MARK if untyped else ""] * len(loads), strict=True):
                ids = text.removeprefix(UNTYPED_MARK)
                given_subject, given_object = json.loads(ids) if ids else (subject, object)
                yield Triple(
                    subject_label, type, object_label, subject, object, given_subject, given_object, ids != text, load
                )
