"""Our quicker forms of NumPy's and pandas' own functions give what those do."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from cartgraph.core.data.array_ops import is_in, unique_sorted
from cartgraph.core.data.id_index import Ids

numbers = st.lists(st.integers(0, 9) | st.integers(0, 2**62)).map(lambda values: np.array(values, np.int64))
quick = settings(max_examples=50, derandomize=True, deadline=None)


@quick
@given(numbers, numbers)
def test_distinct_and_found_in(values, keys):
    np.testing.assert_array_equal(unique_sorted(values), np.unique(values), strict=True)
    np.testing.assert_array_equal(is_in(values, keys), np.isin(values, keys), strict=True)


@quick
@given(st.lists(st.text("aB é𝄞", max_size=2) | st.none()))
def test_ids_are_encoded_in_order(column):
    (ids, rows), (their_rows, theirs) = Ids.encode(column), pd.factorize(np.array(column, object), sort=True)
    assert (list(ids), rows.tolist()) == (list(theirs), their_rows.tolist())
