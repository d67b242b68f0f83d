"""The reranker's feature table, and its training set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

MAX_TRAINING_ROWS = 400_000  # for one reranker, which keeps the latest


def signal_of(feature: str) -> str:
    """Return the signal that a feature belongs to: `nacf` for `nacf: score`."""
    return feature.partition(":")[0]


@dataclass(frozen=True)
class Features:
    """A table of the reranker's features, with a row for each candidate.

    A feature's name is its signal, a colon and what is measured, as in `nacf: score`.
    """

    names: list[str]
    table: np.ndarray  # float32, [candidates, names], with NaN for a missing value

    def __getitem__(self, rows: Any) -> "Features":
        return Features(self.names, self.table[rows])

    def column(self, name: str) -> np.ndarray:
        """Return one feature, with 0 wherever it is missing."""
        if name not in self.names:
            return np.zeros(len(self.table), np.float32)
        values = self.table[:, self.names.index(name)]
        return np.where(np.isnan(values), 0, values)

    def select(self, names: list[str]) -> "Features":
        """Return a table of the named features, in that order.

        A feature that this table lacks is filled with NaN, as happens when a shop began to log views after training.
        """
        if names == self.names:
            return self
        columns = [self.names.index(name) if name in self.names else -1 for name in names]
        return Features(names, np.pad(self.table, ((0, 0), (0, 1)), constant_values=np.nan)[:, columns])


@dataclass(frozen=True)
class TrainingSet:
    """Labelled candidates for learning to rank, query by query. Every query has a relevant candidate."""

    features: Features
    relevance: np.ndarray  # [candidates]: above 0 for a target, and at most 1
    sizes: np.ndarray  # [queries]: how many candidates each has

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the latest parts, up to about `MAX_TRAINING_ROWS`."""
        # An earlier window has other features if the shop's views or times began after it.
        names = parts[-1].features.names
        same = [(part.features.table, part.relevance, part.sizes) for part in parts if part.features.names == names]
        rows_from_end = np.cumsum([len(table) for table, _, _ in reversed(same)])
        latest = same[-1 - int(np.searchsorted(rows_from_end, MAX_TRAINING_ROWS)) :]
        table, relevance, sizes = map(np.concatenate, zip(*latest, strict=True))
        return cls(Features(names, table), relevance, sizes)

    @property
    def queries(self) -> int:
        """The number of queries."""
        return len(self.sizes)

    @property
    def starts(self) -> np.ndarray:
        """Query `i` owns the rows `starts[i]:starts[i + 1]`."""
        return np.append(0, np.cumsum(self.sizes))
