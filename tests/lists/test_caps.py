"""Near-duplicates and the caps on variety."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.lists.caps import NameSignatures, VarietyCap
from cartgraph.lists.ranking import fill
from cartgraph.lists.sources import StaticRanking


def signatures(names, categories):
    products = Ids([f"p{at}" for at in range(len(names))])
    return products, NameSignatures(products, np.array(names, object), np.array(categories)).of(products)


@pytest.mark.parametrize(
    ("one", "other", "categories", "expected"),
    [
        ("JUMBO BAG RED RETROSPOT", "Jumbo bag, pink polkadot", (-1, -1), True),
        ("Red Teapot", "Blue Teapot", (-1, -1), True),
        ("Red Teapot", "Red Hoodie", (-1, -1), False),
        ("Hoodie Red", "Hoodie Blue", (4, 4), True),
        ("Red Teapot", "Blue Teapot", (4, 5), False),
        ("Paper Bag", "Large Quilted Leather Shoulder Bag", (4, 4), False),
        ("p0", "p1", (4, 4), False),  # no names
    ],
)
def test_near_duplicates_share_half_of_their_words(one, other, categories, expected):
    _, signature = signatures([one, other, "Steel Hoe"], [*categories, -1])
    assert signature(0).duplicates(signature(1)) is signature(1).duplicates(signature(0)) is expected


def test_a_word_that_every_name_has_makes_no_near_duplicates():
    _, signature = signatures([f"Product {number}" for number in range(20)], [0] * 20)
    assert not signature(0).duplicates(signature(1))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    families=st.lists(st.sampled_from(["bag", "mug", "hat", "pot"]), min_size=1, max_size=30),
    bought=st.sets(st.tuples(st.sampled_from("xy"), st.integers(0, 29))),
    n=st.integers(1, 6),
    max_repeats=st.none() | st.integers(0, 3),
    max_similar=st.none() | st.integers(1, 3),
)
def test_a_capped_list_is_the_first_n_rows_that_fit(families, bought, n, max_repeats, max_similar):
    names = [f"style{at} {family}" for at, family in enumerate(families)]
    products, signature = signatures([*names, *(f"other{at}" for at in range(9))], [-1] * (len(names) + 9))
    expected = []
    for person in "xy":
        rows, counts = [], Counter()
        for at, family in enumerate(families):
            repeat = (person, at) in bought
            if len(rows) < n and counts[family] != max_similar and not (repeat and counts["repeats"] == max_repeats):
                rows.append((person, f"p{at}"))
                counts.update([family, *["repeats"] * repeat])
        expected += rows

    pairs = Pairs.from_ids([person for person, _ in bought], [f"p{at}" for _, at in bought])
    people = Histories.from_frame(pd.DataFrame({"customer_id": [], "product_id": []}), ["x", "y"])
    source = StaticRanking(Ids(products[: len(names)]), -np.arange(len(names), dtype=float))
    lists = fill({"only": source}, people, n, products, variety=VarietyCap(max_repeats, pairs, max_similar, signature))
    assert list(zip(lists.people[lists.person], products[lists.product], strict=True)) == expected
