"""The quick ways to the largest scores agree with a sort."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from cartgraph.models.nearest import largest
from cartgraph.models.selection import top_k


@pytest.mark.parametrize("levels", [5, 10**6])
@pytest.mark.parametrize(("width", "n"), [(7, 10), (100, 3), (1013, 10)])
def test_the_largest_come_first_and_ties_go_to_the_first_column(width, n, levels):
    scores = np.random.default_rng(0).integers(-1, levels, (20, width)).astype(np.float32)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :n]
    assert top_k(torch.from_numpy(scores), n)[1].tolist() == expected.tolist()
    kept = np.zeros_like(scores)
    np.put_along_axis(kept, expected, np.take_along_axis(scores, expected, 1).clip(min=0), 1)
    np.testing.assert_array_equal(largest(csr_array(scores), n).toarray(), kept)
