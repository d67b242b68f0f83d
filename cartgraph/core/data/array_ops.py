"""Vectorised operations on sorted integer arrays, which replace Python loops over events and customers."""

import numpy as np


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """Return each row's position within its group, counting from 0. `groups` must be sorted."""
    rows = np.arange(len(groups))
    starts_group = np.ones(len(groups), bool)
    starts_group[1:] = groups[1:] != groups[:-1]
    return rows - np.maximum.accumulate(rows * starts_group)


def find_sorted(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Binary-search the sorted `keys` for each of `wanted`, and return its position, or -1 if it is absent.

    No value may be negative.
    """
    found = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[found] == wanted, found, -1)


def unique_sorted(values: np.ndarray) -> np.ndarray:
    """Return the distinct values in order. `np.unique` hashes, which is thirty times slower on millions of integers."""
    ordered = np.sort(values, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def is_in(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return which of `values` are among `keys`, like `np.isin` but by sorting. No value may be negative."""
    return find_sorted(np.sort(keys), values) >= 0


def expand_ranges(starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gather rows of a CSR-style layout, in which row `i` owns the positions `starts[i]:starts[i + 1]`.

    Returns all the positions that `rows` own, and for each position the index in `rows` of its owner.
    """
    sizes = starts[rows + 1] - starts[rows]
    owner = np.repeat(np.arange(len(rows)), sizes)
    return np.arange(len(owner)) + (starts[rows] - np.cumsum(sizes) + sizes)[owner], owner
