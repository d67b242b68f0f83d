"""A fingerprint of the data behind the stored lists, by which a server tells which of them are still up to date."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cartgraph.core.data import storage
from cartgraph.core.data.graph import Graph

KIND, FORMAT = "basis", 1


@dataclass(frozen=True, eq=False)
class ListBasis:
    """A fingerprint of the data that the published lists were ranked from.

    It holds a hash of each customer's history and the products that were off sale, and no customer's id.
    """

    digests: np.ndarray  # int64, sorted
    unavailable: frozenset[str]
    unloads: int = 0  # how many `unload` commands the shop had seen

    @classmethod
    def of(cls, graph: Graph, untouched: np.ndarray, previous: Self | None, unloads: int = 0) -> Self:
        """Return the fingerprint for a publish from `graph`.

        `untouched` holds the ids of the customers whose lists this publish does not rank again. Their lists count as up
        to date only if they were so in the `previous` basis, and no product has come back on sale.
        """
        counts = np.bincount(graph.events.person, minlength=len(graph.customers))
        latest = np.full(len(graph.customers), np.iinfo(np.int64).min)
        np.maximum.at(latest, graph.log.person, graph.log.time)
        digests = np.fromiter(map(_digest, graph.customers, counts.tolist(), latest.tolist()), np.int64)
        unavailable = frozenset(graph.products[~graph.catalogue.available])
        rows, current = graph.customers.find(untouched), np.ones(len(digests), bool)
        current[rows] = (
            previous is not None and previous.unavailable <= unavailable and np.isin(digests[rows], previous.digests)
        )
        return cls(np.sort(digests[current]), unavailable, unloads)

    def has_history(self, customer: str, events: int, latest: int | None) -> bool:
        """Return whether the customer's stored list was ranked from a history of this size and latest time.

        `events` counts the events that were not refunded, and `latest` is the time of the last event.
        """
        digest = _digest(customer, events, latest)
        position = int(self.digests.searchsorted(digest))
        return position < len(self.digests) and self.digests.item(position) == digest

    def save(self, folder: Path) -> None:
        """Write the basis to a publication's folder."""
        parts = {"digests": self.digests, "unavailable": sorted(self.unavailable), "unloads": self.unloads}
        storage.save(folder, KIND, FORMAT, parts)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the basis from a publication's folder.

        If the folder has none, return an empty basis, which matches no customer.
        """
        if not (folder / f"{KIND}.json").exists():
            return cls(np.empty(0, np.int64), frozenset())
        parts = storage.load(folder, KIND, FORMAT)
        return cls(parts["digests"], frozenset(parts["unavailable"]), parts.get("unloads", 0))


def _digest(customer: str, events: int, latest: int | None) -> int:
    """Return a signed 64-bit hash of a customer's id, number of events and latest event time."""
    return int.from_bytes(
        hashlib.blake2b(f"{events} {latest} {customer}".encode(), digest_size=8).digest(), signed=True
    )
