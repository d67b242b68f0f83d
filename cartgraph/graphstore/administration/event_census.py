"""Counts the events that a restore discards, by comparing the old graph's events with the backup's."""

from array import array

import numpy as np

from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.administration.backup_batches import Batch
from cartgraph.graphstore.connection.store import Store


class EventCensus:
    """A tally of a graph's events, for counting those that one graph has and another lacks.

    An event is identified by its type and time alone, since aliases may have changed its ids.
    """

    def __init__(self) -> None:
        self._times = {type: array("q") for type in EVENT_TYPES}

    def add_graph(self, store: Store) -> None:
        """Add every event in the database."""
        with spinner("Counting the present events"):
            for type, times in self._times.items():
                for record in store.stream(query("backup/event_times", TYPE=type)):
                    times.extend(record["times"])

    def add_batch(self, batch: Batch) -> None:
        """Add the events in one batch of a backup, if it has any."""
        if not batch.holds_nodes and (times := self._times.get(batch.names[0])) is not None:
            for _, _, properties in batch.rows:
                times.extend(next((value for key, value, *_ in properties if key == "times"), ()))

    def missing_from(self, other: "EventCensus") -> int:
        """Count the events that are here and not in `other`."""
        missing = 0
        for type, ours in self._times.items():
            times, counts = np.unique(ours, return_counts=True)
            theirs = np.sort(other._times[type])
            their_counts = np.searchsorted(theirs, times, "right") - np.searchsorted(theirs, times, "left")
            missing += int(np.maximum(counts - their_counts, 0).sum())
        return missing
