"""Provenance for products and customers: what each load said of them, kept as JSON in their nodes' `sources`.

A node's other properties are worked out from its statements, so taking a load back means removing its statements and
working them out again. Statements that can no longer be taken back are compacted, which bounds their number.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from cartgraph.loaders.products.product import Mention, Product
from cartgraph.loaders.products.variants import PARTIAL, PLATFORM, merge_entries

# The kinds of statement.
ENTRY = "entry"  # a row of a catalogue or a customer file; for each field, the latest value wins
VARIANT = "variant"  # an entry whose id is only a variant of the product that holds it
MENTION = "mention"  # events or triples named the id, perhaps with hints at its name, brand, category and price
FORMER = "former"  # the MATCHING_FIELDS of an entry that has been compacted away, by which old events still match
DROPPED = "dropped"  # a complete catalogue from before the load history did not list it

MATCHING_FIELDS = ("name", "skus", "variants", "url", PLATFORM)
ENCODER = json.JSONEncoder(sort_keys=True, ensure_ascii=False, separators=(",", ":"), check_circular=False)


class Statement(NamedTuple):
    """A provenance record: one fact about a product or customer, with the numbers of the loads that gave it.

    `kind` is ENTRY, VARIANT, MENTION, FORMER or DROPPED, and `value` holds the fact's fields.
    """

    id: str  # as the loads gave it, which may be an alias or a SKU of the node that holds the statement
    kind: str
    value: Mapping[str, Any]
    loads: list[int]  # ascending; 0 stands for everything before the load history


def encode(statements: list[Statement]) -> str:
    """Serialise statements to the JSON that a node keeps in its `sources` property."""
    return ENCODER.encode(statements)


def decode(id: str, sources: str | None) -> list[Statement]:
    """Parse the `sources` property of the product or customer `id` into statements.

    A product with no `sources` predates the load history, and gets one permanent mention.
    """
    stored = json.loads(sources or "{}")
    return list(map(Statement._make, stored)) if isinstance(stored, list) else _from_format_1(id, stored)


def in_load_order(statements: Iterable[Statement]) -> list[Statement]:
    """Sort statements in the order in which they apply, which is that of the latest load to make each."""
    return sorted(statements, key=lambda one: (one.loads[-1], one.kind, one.id))


def with_statement(statements: list[Statement], new: Statement, permanent: int) -> list[Statement]:
    """Return the statements with one load's `new` statement added.

    Loads numbered up to `permanent` can no longer be undone, so their statements of the same id and kind are compacted.
    """
    if not statements:
        return [new]
    (load,), value = new.loads, new.value
    kinds = (MENTION,) if new.kind == MENTION else (ENTRY, VARIANT)
    alike = [one for one in statements if one.id == new.id and one.kind in kinds]
    others = [one for one in statements if one.id != new.id or one.kind not in kinds]
    for earlier in alike:
        if load in earlier.loads:
            value = _combine(new.kind, earlier.value, value)
    alike = without_loads(alike, [load])
    if new.kind == MENTION:
        alike = _compact_mentions(alike, permanent)
        if any(one.loads[0] <= permanent and _combine(MENTION, one.value, value) == one.value for one in alike):
            return in_load_order(others + alike)
    else:
        alike, former = _compact_entries(alike, permanent)
        others += [one for one in former if one not in others]
    return in_load_order(others + merged([*alike, new._replace(value=value)]))


def without_loads(statements: list[Statement], loads: Collection[int]) -> list[Statement]:
    """Take these loads off the statements, and drop the statements that no other load made."""
    remaining = (one._replace(loads=[load for load in one.loads if load not in loads]) for one in statements)
    return in_load_order(one for one in remaining if one.loads)


def merged(statements: Iterable[Statement]) -> list[Statement]:
    """Join equal statements into one that lists all their loads."""
    distinct: list[Statement] = []
    for one in statements:
        for at, other in enumerate(distinct):
            if one[:3] == other[:3]:
                distinct[at] = other._replace(loads=sorted({*other.loads, *one.loads}))
                break
        else:
            distinct.append(one)
    return distinct


def mention_value(mention: Mention | Product) -> dict[str, Any]:
    """Return the `value` to store in a MENTION statement: the hints (name, brand and so on) and SKUs, if any."""
    return {name: value for name, value in (("hints", mention.hints), ("skus", list(mention.skus))) if value}


def matching_fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the part of a catalogue entry by which events find their product."""
    return {name: entry[name] for name in MATCHING_FIELDS if entry.get(name)}


def _combine(kind: str, earlier: Mapping[str, Any], later: Mapping[str, Any]) -> Mapping[str, Any]:
    """Merge the values of two statements of this `kind` into one, as if `earlier` and then `later` were applied."""
    if kind != MENTION:
        # The result of `merge_entries` lacks the empty fields, which must still clear what earlier loads said.
        both = {**earlier, **later, **merge_entries(merge_entries({}, earlier), later)}
        if any("skus" in entry and not entry.get(PARTIAL) for entry in (earlier, later)):
            both.pop(PARTIAL, None)
        return both
    return mention_value(Product("").with_mention(Mention("", **earlier)).with_mention(Mention("", **later)))


def _split_permanent(statements: list[Statement], permanent: int) -> tuple[list[Statement], list[Statement]]:
    """Return the statements of the permanent loads, numbered up to `permanent`, and those of the later loads.

    A statement may be in both. In the first it keeps only its last permanent load.
    """
    old = (one._replace(loads=[load for load in one.loads if load <= permanent][-1:]) for one in statements)
    return in_load_order(one for one in old if one.loads), without_loads(statements, range(permanent + 1))


def _compact_mentions(mentions: list[Statement], permanent: int) -> list[Statement]:
    """Return one id's MENTION statements, with those of the loads numbered up to `permanent` merged into one."""
    if all(one.loads[0] > permanent for one in mentions):
        return mentions
    old, recent = _split_permanent(mentions, permanent)
    value = old[0].value
    for one in old[1:]:
        value = _combine(MENTION, value, one.value)
    return merged([old[-1]._replace(value=value), *recent])


def _compact_entries(entries: list[Statement], permanent: int) -> tuple[list[Statement], list[Statement]]:
    """Drop those of one id's permanent entries that later permanent ones overrule in every field.

    Also return FORMER statements for the names and SKUs that would be lost with them.
    """
    if all(one.loads[0] > permanent for one in entries):
        return entries, []
    old, recent = _split_permanent(entries, permanent)
    kept, former = [old[-1]], []
    for one in reversed(old[:-1]):
        if _fields(one.value).difference(*(_fields(later.value) for later in kept)):
            kept.append(one)
        elif (keys := matching_fields(one.value)) and all(keys != matching_fields(later.value) for later in kept):
            former.append(Statement(one.id, FORMER, keys, [0]))
    return merged(kept + recent), merged(former)


def _fields(entry: Mapping[str, Any]) -> set[object]:
    """Return the names of an entry's fields, and the paths to those within them, such as each variant's stock."""
    nested = ((name, path) for name, value in entry.items() if isinstance(value, dict) for path in _fields(value))
    return {*entry, *nested}


def _from_format_1(id: str, sources: Mapping[str, Any]) -> list[Statement]:
    """Convert a product's `sources` from graph format 1, which kept only the combined result of all loads."""
    entries = {**sources.get("merged", {}), **({id: sources["catalogue"]} if "catalogue" in sources else {})}
    mention = {name: sources[name] for name in ("hints", "skus") if name in sources}
    statements = [Statement(given, ENTRY, entry, [0]) for given, entry in entries.items()]
    statements += [Statement(id, DROPPED, {}, [0])] if sources.get("dropped") else []
    return in_load_order([*statements, Statement(id, MENTION, mention, [0])])
