"""Adds and removes what customer files say, and keeps each customer's segments in step with it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from cartgraph.graphstore import aliases
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers import nodes
from cartgraph.shop.identity.statements import (
    ENTRY,
    Statement,
    decode,
    encode,
    in_load_order,
    with_statement,
    without_loads,
)

CUSTOMERS_A_WRITE = 5000

Statements = Mapping[str, list[Statement]]  # by customer


def write_segments(store: Store, load: Load, ids: list[str], segments: list[list[str]], prefixes: list[str]) -> bool:
    """Record customers' segments, such as "age:25-34", and return whether any changed.

    `segments` has a list for each of `ids`. They replace the segments that start with any of `prefixes`, such as
    "age:".
    """
    holders = aliases.resolve(store, "customer", ids)
    before = _read_statements(store, holders)
    after = dict(before)
    for id, holder, theirs in zip(ids, holders, segments, strict=True):
        entry = dict.fromkeys(prefixes) | _by_prefix(theirs)
        statement = Statement(id, ENTRY, entry, [load.number])
        after[holder] = with_statement(after.get(holder, []), statement, load.horizon.permanent)
    return _write_changed(store, before, after)


def withdraw_segments(store: Store, loads: Collection[int]) -> None:
    """Remove the statements of these loads, and the customers of whom nothing else is known."""
    for ids in pages(nodes.described_customers(store), CUSTOMERS_A_WRITE):
        before = _read_statements(store, ids)
        _write_changed(store, before, {id: without_loads(statements, loads) for id, statements in before.items()})


def move_segments(store: Store, canonical: Mapping[str, str]) -> bool:
    """Move statements to the canonical ids of the ids that they came under, and return whether any moved."""
    before, arrivals = _read_statements(store, list(canonical)), defaultdict(list)
    for holder, statements in before.items():
        for one in statements:
            arrivals[canonical.get(one.id, holder)].append(one)
    return _write_changed(store, before, {id: in_load_order(arrivals[id]) for id in {*before, *arrivals}})


def relink_segments(store: Store, ids: Sequence[str]) -> None:
    """Link these customers to their segments again, after the removal of a triple that stated the same."""
    for page in pages(ids, CUSTOMERS_A_WRITE):
        nodes.write_customers(
            store, {}, {id: _segments(theirs) for id, theirs in _read_statements(store, page).items()}
        )


def _read_statements(store: Store, ids: Sequence[str]) -> dict[str, list[Statement]]:
    """Return the stored statements of these customers, by id.

    Segments from graph format 1, which has no statements, become one permanent statement.
    """
    found = {}
    for id, sources, segments in nodes.read_customers(store, ids).values():
        from_format_1 = [Statement(id, ENTRY, _by_prefix(segments), [0])] if segments else []
        found[id] = decode(id, sources) if sources else from_format_1
    return found


def _write_changed(store: Store, before: Statements, after: Statements) -> bool:
    """Store the statements and segments of the customers who differ in `after`. Return whether a segment changed."""
    altered = {id: statements for id, statements in after.items() if statements != before.get(id, [])}
    if not altered:
        return False
    sources = {id: encode(statements) if statements else None for id, statements in altered.items()}
    segments = {id: now for id in altered if (now := _segments(altered[id])) != _segments(before.get(id, []))}
    with store.event_lock():
        return nodes.write_customers(store, sources, segments)


def _by_prefix(segments: list[str]) -> dict[str, str]:
    """Index segments by their prefix, as in {"age:": "age:25-34"}."""
    return {segment[: segment.index(":") + 1]: segment for segment in segments}


def _segments(statements: list[Statement]) -> list[str]:
    """Return a customer's segments: of each kind, the one that the latest load gave."""
    latest = {prefix: segment for one in statements for prefix, segment in one.value.items()}
    return sorted(filter(None, latest.values()))
