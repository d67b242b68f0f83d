"""The largest entries in each row of a sparse product, without ever holding the whole product."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

# A block of the product has about this many entries at most, before it is thinned.
ENTRIES = 2**22

# From the entries' rows, columns and values to their new values.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def nearest(left: csr_array, right: csr_array, top: int, weigh: Weigh | None = None) -> csr_array:
    """The `top` largest positive entries in each row of `left @ right`, after `weigh`. Ties go to the first column."""
    work = np.minimum((left != 0) @ np.diff(right.indptr).astype(np.int64), right.shape[1])
    starts = np.flatnonzero(np.diff(np.cumsum(work) // ENTRIES)) + 1
    blocks = []
    for first, stop in pairwise([0, *starts, left.shape[0]]):
        block = (left[first:stop] @ right).tocoo()
        values = block.data if weigh is None else weigh(block.row + first, block.col, block.data)
        kept = _largest(block.row, block.col, values.astype(np.float32), top)
        blocks.append(csr_array((values[kept], (block.row[kept], block.col[kept])), block.shape, np.float32))
    return vstack(blocks, format="csr")


def _largest(row: np.ndarray, column: np.ndarray, values: np.ndarray, top: int) -> np.ndarray:
    """The positions of each row's `top` largest positive values. `row` is sorted."""
    kept = np.flatnonzero(values > 0)
    # Positive floats order as their bits do, so one fast sort of integers finds every row's threshold.
    keys = (row[kept].astype(np.int64) << 32) - values[kept].view(np.int32)
    sizes = np.bincount(row[kept])
    last = np.cumsum(sizes) - np.maximum(sizes - top, 0) - 1
    within = keys <= np.sort(keys)[last[row[kept]]]
    kept = kept[within][np.lexsort((column[kept[within]], keys[within]))]
    return kept[np.arange(len(kept)) - np.searchsorted(row[kept], row[kept]) < top]


def off_diagonal(row: np.ndarray, column: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A `Weigh` under which nothing is its own neighbour."""
    return np.where(row == column, 0, values)


def unit_rows(matrix: csr_array, order: int = 2) -> csr_array:
    """Each row divided by its length, or with `order` 1 by its sum. An empty row stays empty."""
    lengths = matrix.power(order).sum(axis=1) ** (1 / order)
    return (diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix).astype(np.float32)
