"""Adds and removes triples, and keeps each at the nodes that its ids resolve to as products and aliases change."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from cartgraph.graphstore import aliases
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers import triples
from cartgraph.graphstore.writers.triples import Triple
from cartgraph.loaders.tables.triples import UNTYPED
from cartgraph.shop.identity.product_resolver import ProductResolver

TRIPLES_A_WRITE = 10_000

Group = tuple[str, str, str, list[str], list[str]]  # subject label, type, object label, subjects and objects


def write_group(
    store: Store, load: Load, group: Group, product_of: Mapping[str, str], resolver: ProductResolver
) -> bool:
    """Store triples that share a predicate and node labels, and return whether any is new.

    `group` is (subject label, relationship type, object label, subject ids, object ids). `product_of` maps the ids
    labelled Product to their products, and `resolver` looks up the subjects that were given no label.
    """
    subject_label, type, object_label, subjects, objects = group

    def resolve(label: str, ids: list[str]) -> Mapping[str, str]:
        """Return the stored id of each of these ids that resolves to a customer or product of this label."""
        if label == "Customer":
            return aliases.canonical_ids(store, "customer", ids)
        return resolver.find_any(list(set(ids))) if label == UNTYPED else product_of if label == "Product" else {}

    subject_of, object_of = resolve(subject_label, subjects), resolve(object_label, objects)
    untyped = subject_label == UNTYPED
    new = [
        Triple(
            ("Product" if subject in subject_of else "Entity") if untyped else subject_label,
            type,
            object_label,
            subject_of.get(subject, subject),
            object_of.get(object, object),
            subject,
            object,
            untyped,
            load.number,
        )
        for subject, object in zip(subjects, objects, strict=True)
    ]
    with store.event_lock():
        return triples.write_triples(store, new, permanent=load.horizon.permanent)


def withdraw_triples(store: Store, loads: Collection[int]) -> list[Triple]:
    """Remove the triples that these loads gave, and return them. Another load's copy of the same triple stays."""
    stated = triples.triples_with_loads(store, loads, renamed=False)
    return _rewrite(store, stated, lambda triple: None if triple.load in loads else triple)


def promote_subjects(store: Store) -> bool:
    """Move triples from generic Entity nodes to the products that their subjects' ids now resolve to.

    This concerns untyped subjects: those whose file did not say what kind of node they are. Returns whether any matched
    a product.
    """
    products = ProductResolver(store).find_any(triples.untyped_subjects(store))

    def promote(triple: Triple) -> Triple:
        """Return the triple with its untyped subject replaced by its product, if it has one now."""
        if triple.untyped and triple.subject_label == "Entity" and triple.subject in products:
            return triple._replace(subject_label="Product", subject=products[triple.subject])
        return triple

    for ids in pages(list(products), 2000):
        _rewrite(store, triples.triples_at(store, "Entity", ids), promote)
    return bool(products)


def demote_renamed_subjects(store: Store) -> None:
    """Turn untyped subjects back into entities, if they matched a product by a SKU or alias that has since gone."""
    stated = [
        triple
        for triple in triples.triples_with_loads(store, (), renamed=True)
        if triple.untyped and triple.subject_label == "Product"
    ]
    products = ProductResolver(store).find_any(list({triple.given_subject for triple in stated}))
    _rewrite(store, stated, lambda one: one if products.get(one.given_subject) == one.subject else _demoted(one))


def move_product_triples(store: Store, moves: Mapping[str, Mapping[str, str]], deleted: Collection[str]) -> None:
    """Move triples to the new products of their ids. The untyped triples of a `deleted` product go back to an entity.

    `moves` gives, for a product, the new product of each id that leaves it.
    """
    gone = set(deleted)

    def move(triple: Triple) -> Triple:
        """Return the triple with its subject and object at their new nodes."""
        if triple.object_label == "Product" and triple.object in moves:
            triple = triple._replace(object=moves[triple.object].get(triple.given_object, triple.object))
        if triple.subject_label != "Product":
            return triple
        if target := moves.get(triple.subject, {}).get(triple.given_subject):
            return triple._replace(subject=target)
        return _demoted(triple) if triple.untyped and triple.subject in gone else triple

    _rewrite(store, triples.triples_at(store, "Product", [*moves, *gone]), move)


def move_customer_triples(store: Store, canonical: Mapping[str, str]) -> bool:
    """Move triples to the canonical ids of the customer ids that they came under, and return whether any moved."""

    def move(triple: Triple) -> Triple:
        """Return the triple with its customers under their canonical ids."""
        if triple.subject_label == "Customer":
            triple = triple._replace(subject=canonical.get(triple.given_subject, triple.subject))
        if triple.object_label == "Customer":
            triple = triple._replace(object=canonical.get(triple.given_object, triple.object))
        return triple

    return bool(_rewrite(store, triples.triples_at(store, "Customer", list(canonical)), move))


def _demoted(triple: Triple) -> Triple:
    """Return the triple with its subject as an Entity, under the id that its file gave."""
    return triple._replace(subject_label="Entity", subject=triple.given_subject)


def _rewrite(store: Store, stated: Iterable[Triple], change: Callable[[Triple], Triple | None]) -> list[Triple]:
    """Replace each stored triple with the result of the function `change`, or remove it if that is None.

    Returns the old triples that were replaced or removed.
    """
    changes: Sequence[tuple[Triple, Triple | None]] = [(old, new) for old in stated if (new := change(old)) != old]
    for page in pages(changes, TRIPLES_A_WRITE):
        with store.event_lock():
            triples.write_triples(store, [new for _, new in page if new], [old for old, _ in page])
    return [old for old, _ in changes]
