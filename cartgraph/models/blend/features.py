"""The table that a ranker reads, and the examples that it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

import numpy as np

MOST_EXAMPLES = 400_000  # for one ranker, the latest


def signal_of(feature: str) -> str:
    return feature.partition(":")[0]


@dataclass(frozen=True)
class Features:
    """A row a candidate. A name is the signal's, a colon, and what of it is measured."""

    names: list[str]
    table: np.ndarray

    def __getitem__(self, rows: Any) -> "Features":
        return Features(self.names, self.table[rows])

    def named(self, names: list[str]) -> "Features":
        """These columns. Any that is not here is missing, as when a shop's times began after a ranker's practice."""
        if names == self.names:
            return self
        columns = [self.names.index(name) if name in self.names else -1 for name in names]
        return Features(names, np.pad(self.table, ((0, 0), (0, 1)), constant_values=np.nan)[:, columns])

    def matching(self, pattern: str) -> np.ndarray:
        """The columns whose names match, of which an ablation may leave none."""
        return self.table[:, [fnmatchcase(name, pattern) for name in self.names]]


@dataclass(frozen=True)
class Examples:
    """Candidates, list by list, from lists that hold an answer."""

    features: Features
    right: np.ndarray  # whether each is an answer
    sizes: np.ndarray  # of the lists

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        # An earlier window has other features if the shop's views or times began after it.
        names = parts[-1].features.names
        same = [(part.features.table, part.right, part.sizes) for part in parts if part.features.names == names]
        later = np.cumsum([len(right) for _, right, _ in reversed(same)])
        same = same[-1 - int(np.searchsorted(later, MOST_EXAMPLES)) :]
        table, right, sizes = map(np.concatenate, zip(*same, strict=True))
        return cls(Features(names, table), right, sizes)

    @property
    def lists(self) -> int:
        return len(self.sizes)

    @property
    def starts(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.sizes))

    @property
    def weight(self) -> np.ndarray:
        """A long order says more than a short one, but not in proportion."""
        return np.repeat(np.add.reduceat(self.right, self.starts[:-1], dtype=float) ** -0.5, self.sizes)
