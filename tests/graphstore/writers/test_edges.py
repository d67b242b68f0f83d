"""Which events are one, and which purchases a refund undoes."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartgraph.core.vocabulary import NEVER, PURCHASE, UNDATED
from cartgraph.graphstore.writers.event_edges import EVENTS, REFUND, edges_of, resolve_events


def table(rows, source=0):
    """Rows are kind, time, session, quantity and price, of one customer and product."""
    return pa.Table.from_pylist(
        [dict(zip(EVENTS.names, ("c", False, "p", *row, source, ""), strict=True)) for row in rows], EVENTS
    )


def test_equal_events_add_up_within_a_file_and_count_once_across_files():
    first = table([(PURCHASE, 5, "o", 1, 2), (PURCHASE, 5, "o", 3, 6), (PURCHASE, UNDATED, "", 1, -1)])
    (edge,) = edges_of(
        resolve_events(pa.concat_tables([first, table([(PURCHASE, 5, "o", 1, 2)], source=1)]))
    ).to_pylist()
    assert (edge["count"], edge["first"], edge["last"]) == (2, 5, 5)
    assert (edge["times"], edge["quantities"], edge["prices"]) == ([UNDATED, 5], [1, 4], [-1, 5])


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
    purchases = [(PURCHASE, 10, "first", 2, -1), (PURCHASE, 20, "second", 2, -1)]
    events = resolve_events(table(purchases + [(REFUND, *refund, -1) for refund in refunds]))
    assert events["undone"].to_pylist()[:2] == undone
    assert edges_of(events)["count"][0].as_py() == undone.count(NEVER)


event = st.tuples(
    st.sampled_from([PURCHASE, REFUND]),
    st.sampled_from([UNDATED, 1, 2]),
    st.sampled_from(["", "a", "visit:"]),
    st.integers(1, 3),
    st.sampled_from([-1, 0.1, 7]),
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(event, min_size=1, max_size=6), min_size=1, max_size=3))
def test_files_loaded_one_by_one_in_any_order_or_twice_equal_files_loaded_at_once(files):
    # Each web log may see a visit start at another time.
    files = [
        [(kind, time, session.replace(":", f":{n}"), *rest) for kind, time, session, *rest in rows]
        for n, rows in enumerate(files)
    ]
    at_once = resolve_events(pa.concat_tables(table(rows, source) for source, rows in enumerate(files)))
    stored = EVENTS.empty_table()
    for rows in [*reversed(files), *files]:
        kept = table([[row[name] for name in EVENTS.names[3:8]] for row in stored.to_pylist()], source=-1)
        stored = resolve_events(pa.concat_tables([table(rows), kept]))
    assert edges_of(stored) == edges_of(at_once)
