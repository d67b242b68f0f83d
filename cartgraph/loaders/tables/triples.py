"""Parses subject-predicate-object files into the spool's `triples`."""

from collections.abc import Iterator

from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import LABELS, RESULT_TYPES, STORED_EVENT_TYPES
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong
from cartgraph.loaders.products.product import Mention

# Each built-in relationship: its labels, and the predicate that stands for it besides its own name.
BUILT_IN = {
    "OF_BRAND": ("Product", "Brand", "BRAND"),
    "IN_CATEGORY": ("Product", "Category", "CATEGORY"),
    "TAGGED": ("Product", "Tag", "TAG"),
    "IN_PRICE_RANGE": ("Product", "PriceRange", "PRICE_RANGE"),
    "ALSO_BOUGHT": ("Product", "Product", "ALSO_BOUGHT"),
    "ALSO_VIEWED": ("Product", "Product", "ALSO_VIEWED"),
    "SUBCATEGORY_OF": ("Category", "Category", "SUBCATEGORY_OF"),
    "IN_SEGMENT": ("Customer", "Segment", "IN_SEGMENT"),
}
MAX_PREDICATES = 1000
# The label of a subject that is a product if that id is, or later becomes, one.
UNTYPED = "?"


def spool_triples(values: ValueParser) -> None:
    """Parse the source's rows into a relationship type, and a label and an id for each end."""
    ((predicates,),) = values.spool.rows("SELECT count(DISTINCT predicate) FROM fields WHERE skip IS NULL")
    # RetailRocket alone has over a thousand properties, and a declared layout cannot have its columns mixed up.
    if predicates > MAX_PREDICATES and not values.source.layout:
        raise InputError(
            f"{values.source.name} has {predicates:,} different predicates and the limit is {MAX_PREDICATES:,}; "
            "check the order of its columns, or choose them with --map."
        )
    types = {short: type for type, (*_, short) in BUILT_IN.items()}
    steps = [
        {"words": r"nullif(trim(regexp_replace(upper(predicate), '[^\pL\pN]+', '_', 'g'), '_'), '')"},
        {"relation": f"coalesce(MAP {types}[words], words)"},
    ]
    ends: dict[str, str] = {}
    for at, (end, default) in enumerate((("subject", UNTYPED), ("object", "Entity"))):
        usual, given, label = f"{end}_usual", f"{end}_given", f"{end}_is"
        usual_labels = {type: labels[at] for type, labels in BUILT_IN.items()}
        named_labels = {name.lower(): name for name in LABELS}
        fitting = f"""CASE WHEN {end}_type IS NULL THEN coalesce({usual}, '{default}')
            WHEN {usual} IS NULL OR {usual} = {given} THEN {given} WHEN {given} = 'Entity' THEN {usual} END"""
        steps += [
            {usual: f"MAP {usual_labels}[relation]", given: f"MAP {named_labels}[normalized({end}_type)]"},
            {label: fitting},
            # An address is hashed wherever it may be a person's.
            {f"{end}_id": values.id(end, f"{label} IN ('Customer', 'Entity', '{UNTYPED}')", f"{label} = 'Customer'")},
        ]
        named = f"""CASE WHEN {label} = 'Category' THEN category_path(label({end}_id))
            WHEN {label} IN ('Brand', 'Tag') THEN label({end}_id) ELSE {end}_id END"""
        ends |= {f"{end}_label": label, end: named}
    values.keep(
        "triples",
        {"type": "relation", **ends, "guessed": "object_type IS NULL"},
        [
            Check(f"type IN {STORED_EVENT_TYPES}", "an event, which load events takes", fault=False),
            Check(f"type IN {RESULT_TYPES}", "a predicate that is kept for results", "typed_predicate"),
            Check("subject_label IS NULL", "a subject_type that does not fit", "typed_subject_type"),
            Check("object_label IS NULL", "an object_type that does not fit", "typed_object_type"),
            Check("subject IS NULL OR type IS NULL OR object IS NULL", "no subject, predicate or object"),
            overlong("subject", "type", "object"),
        ],
        steps,
    )


def ids_of(spool: Spool, label: str) -> Iterator[list[str]]:
    """Yield batches of the ids that have this label at either end of a triple."""
    sql = f"""SELECT subject AS id FROM triples WHERE subject_label = '{label}'
        UNION SELECT object FROM triples WHERE object_label = '{label}' ORDER BY id"""
    return (batch["id"].to_pylist() for batch in spool.batches(sql, 10_000))


def product_mentions(spool: Spool) -> Iterator[Mention]:
    """Yield a `Mention` for each product id at either end of a triple."""
    return (Mention(id) for ids in ids_of(spool, "Product") for id in ids)


def untyped_objects(spool: Spool) -> list[tuple[str, list[str]]]:
    """Return, for each relationship type, a sample of the objects that are entities only because no type was given."""
    return spool.rows("""SELECT type, arg_min(object, hash(object), 100)
        FROM (SELECT DISTINCT type, object FROM triples WHERE guessed AND object_label = 'Entity')
        GROUP BY ALL ORDER BY 1""")


def grouped_triples(spool: Spool) -> Iterator[tuple[str, str, str, list[str], list[str]]]:
    """Yield batches of distinct triples as (subject label, type, object label, subject ids, object ids)."""
    sql = "SELECT DISTINCT subject_label, type, object_label, subject, object FROM triples ORDER BY ALL"
    for batch in spool.batches(sql, 10_000):
        groups = batch.group_by(["subject_label", "type", "object_label"], use_threads=False)
        for group in groups.aggregate([("subject", "list"), ("object", "list")]).to_pylist():
            yield tuple(group.values())
