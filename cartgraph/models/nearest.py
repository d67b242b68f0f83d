"""Sparse k-nearest-neighbour search: the top entries of each row of a matrix product, a block at a time."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from cartgraph.core.data.array_ops import rank_in_group

# A block of the product has about this many entries at most, before it is thinned.
ENTRIES = 2**22

# From the entries' rows, columns and values to their new values.
Weigh = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def nearest(left: csr_array, right: csr_array, top: int, weigh: Weigh | None = None) -> csr_array:
    """Return the `top` largest positive entries in each row of `left @ right`, after `weigh` has rescaled them.

    The whole product is never held. Ties go to the first column.
    """
    work = np.minimum((left != 0) @ np.diff(right.indptr).astype(np.int64), right.shape[1])
    starts = np.flatnonzero(np.diff(np.cumsum(work) // ENTRIES)) + 1
    blocks = []
    for first, stop in pairwise([0, *starts, left.shape[0]]):
        block = left[first:stop] @ right
        if weigh is not None:
            block.data = weigh(rows_of(block) + first, block.indices, block.data)
        blocks.append(largest(block, top))
    return vstack(blocks, format="csr")


def largest(matrix: csr_array, top: int) -> csr_array:
    """Keep the `top` largest positive entries in each row. Ties go to the first column."""
    values, starts, sizes = matrix.data.astype(np.float32, copy=False), matrix.indptr, np.diff(matrix.indptr)
    # The smallest value that each row keeps.
    threshold = np.full(len(sizes), np.finfo(np.float32).smallest_subnormal)
    # Selecting within each long row is several times quicker than one sort of them all.
    for row in np.flatnonzero(sizes > top).tolist():
        threshold[row] = max(threshold[row], np.partition(values[starts[row] : starts[row + 1]], -top)[-top])
    kept = np.flatnonzero(values >= np.repeat(threshold, sizes))
    rows = np.repeat(np.arange(len(sizes)), np.diff(np.searchsorted(kept, starts)))
    # Ties at that value can leave a row with too many.
    tied = np.flatnonzero((np.bincount(rows) > top)[rows])
    tied = tied[np.lexsort((matrix.indices[kept[tied]], -values[kept[tied]], rows[tied]))]
    kept = np.delete(kept, tied[rank_in_group(rows[tied]) >= top])
    return csr_array((values[kept], matrix.indices[kept], np.searchsorted(kept, starts)), matrix.shape)


def rows_of(matrix: csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def off_diagonal(row: np.ndarray, column: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Zero the diagonal. As a `Weigh`, it keeps anything from being its own neighbour."""
    return np.where(row == column, 0, values)


def unit_rows(matrix: csr_array, order: int = 2) -> csr_array:
    """Normalise each row by its L2 norm, or with `order` 1 by its sum. An empty row stays empty."""
    lengths = matrix.power(order).sum(axis=1) ** (1 / order)
    return (diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix).astype(np.float32)
