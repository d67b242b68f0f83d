"""Which records are one event, and which purchases a refund undoes. None of this needs Neo4j."""

from itertools import permutations

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartgraph.core.vocabulary import CART, CART_REMOVAL, DAY, DUPLICATE, NEVER, PURCHASE, REFUND, UNDATED
from cartgraph.graphstore.writers.event_edges import with_columns
from cartgraph.loaders.tables.order_status import CANCELLED, FAILED, PAID
from cartgraph.shop.ingest.event_records import LINES, fingerprints, to_records
from cartgraph.shop.ingest.event_rules import resolve_events

DEFAULTS = {
    "customer_id": "c",
    "guest": False,
    "product_id": "p",
    "origin": "",
    "source": 0,
    "price": -1,
    "refunded": 0,
}


def line(time, quantity=1, *, kind=PURCHASE, session="", order="", status=PAID, sku="", **others):
    """One parsed line of a customer and a product."""
    given = {"kind": kind, "time": time, "quantity": quantity, "status": status, "product_origin": sku}
    return DEFAULTS | given | {"session": order or session, "has_order": bool(order)} | others


def records(lines, load=1):
    return to_records(pa.Table.from_pylist(lines, LINES), load)


def loaded(*files):
    """The records that the graph holds after these files, which is each distinct one once."""
    table = pa.concat_tables(records(lines, load) for load, lines in enumerate(files, 1))
    return table.take(list({key: row for row, key in enumerate(fingerprints(table))}.values()))


def events(*files, kind=PURCHASE, columns=("time", "quantity", "undone")):
    """The events of one kind, after checking that the order of the files makes no difference."""
    results = [
        [
            tuple(row[name] for name in columns)
            for row in resolve_events(loaded(*order)).to_pylist()
            if row["kind"] == kind
        ]
        for order in permutations(files)
    ]
    assert all(result == results[0] for result in results)
    return results[0]


def test_equal_events_add_up_within_a_file_and_count_once_across_files():
    first = [line(5, 1, session="o", price=2), line(5, 3, session="o", price=6), line(UNDATED)]
    found = events(first, [line(5, 1, session="o", price=2)], columns=("time", "quantity", "price"))
    assert found == [(UNDATED, 1, -1), (5, 4, 5)]


def test_an_order_line_has_the_larger_quantity_and_the_earliest_time_whatever_its_files_say():
    in_two_lines = [line(50, 2, order="o"), line(60, 1, order="o")]
    assert events(in_two_lines, [line(DAY, 2, order="o")], [line(UNDATED, order="o")]) == [(50, 3, NEVER)]
    assert events(in_two_lines, [line(7, 5, order="o")]) == [(7, 5, NEVER)]


def test_variants_in_one_file_add_up_and_two_files_with_other_skus_do_not():
    variants = [line(5, order="o", sku="s"), line(5, order="o", sku="m")]
    assert events(variants, variants[:1], [line(9, order="o", sku="by name")]) == [(5, 2, NEVER)]


def test_a_session_is_not_an_order_unless_it_was_stored_before_the_load_history():
    visit, order = [line(5, session="7"), line(9, session="7")], [line(20, order="7")]
    assert [time for time, *_ in events(visit, order)] == [5, 9, 20]
    assert events(visit[:1], [line(5, order="7")]) == [(5, 1, NEVER)]
    migrated = with_columns(records(visit[:1]), load=[0])
    assert resolve_events(pa.concat_tables([migrated, records(order)]))["time"].to_pylist() == [5]


def test_cancelled_beats_paid_and_paid_beats_failed():
    failed, paid = [line(5, order="o", status=FAILED)], [line(5, 2, order="o")]
    assert events(failed) == [(5, 1, DUPLICATE)]
    assert events(failed, paid) == events(failed + paid) == [(5, 2, NEVER)]
    assert events(failed, paid, [line(30, order="o", status=CANCELLED)]) == [(5, 2, 30)]


def test_partial_refunds_of_an_order_add_up_but_one_in_two_time_formats_counts_once():
    def refund(time):
        return [line(time, kind=REFUND, order="o")]

    bought = [line(5, 3, order="o")]
    assert events(bought, refund(DAY), refund(DAY + 36_000_000), refund(3 * DAY), columns=["kept"]) == [(1,)]
    so_far = ([line(5, 3, order="o", refunded=count)] for count in (1, 2))
    assert events(bought, *so_far, columns=["kept"]) == [(1,)]


@pytest.mark.parametrize(
    ("refunds", "undone"),
    [
        ([(30, "", 1)], [NEVER, NEVER]),
        ([(30, "", 1), (40, "", 1)], [NEVER, 40]),
        ([(30, "", 4)], [30, 30]),
        ([(15, "", 9)], [15, NEVER]),
        ([(30, "first", 9)], [30, NEVER]),
        ([(30, "", 0)], [NEVER, 30]),
        ([(5, "", 2)], [NEVER, NEVER]),
    ],
    ids=["part", "in two steps", "both", "not a later one", "its own order", "no quantity", "before any"],
)
def test_a_refund_undoes_what_it_covers_in_full(refunds, undone):
    purchases = [line(10, 2, order="first"), line(20, 2, order="second")]
    refunded = [line(time, quantity, kind=REFUND, order=order) for time, order, quantity in refunds]
    assert [when for *_, when in events(purchases, refunded)] == undone


@pytest.mark.parametrize(("quantity", "undone"), [(0, [25, 25, NEVER]), (1, [NEVER, 25, NEVER])])
def test_a_removal_undoes_the_earlier_carts(quantity, undone):
    carts = [line(time, kind=CART) for time in (10, 20, 30)]
    assert [when for *_, when in events(carts, [line(25, quantity, kind=CART_REMOVAL)], kind=CART)] == undone


lines = st.builds(
    line,
    st.sampled_from([UNDATED, 1, 2 * DAY]),
    st.integers(1, 3),
    kind=st.sampled_from([PURCHASE, REFUND]),
    session=st.sampled_from(["", "a", "visit:1", "visit:2"]),
    order=st.sampled_from(["", "a"]),
    sku=st.sampled_from(["", "s"]),
    price=st.sampled_from([-1, 0.1, 7]),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.lists(lines, min_size=1, max_size=6), min_size=1, max_size=3))
def test_files_loaded_one_by_one_in_any_order_or_twice_equal_files_loaded_at_once(files):
    at_once = records([one | {"source": source} for source, file in enumerate(files) for one in file])
    apart = loaded(*reversed(files), *files)
    assert resolve_events(apart).drop_columns("load") == resolve_events(at_once).drop_columns("load")
