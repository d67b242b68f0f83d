"""The neighbour sampler that draws inside Neo4j, and holds no edges of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime.progress import progress
from cartgraph.core.sampling import Edges, Hop, sampling_offsets
from cartgraph.core.vocabulary import ATTRIBUTE_LABELS, DAY, EVENT_TYPES, UNDATED
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store

SEEDS_PER_QUERY = 8192
LABELS = ("Product", *ATTRIBUTE_LABELS, "Customer")  # in the order of node rows, as sample/hop.cypher numbers them


class CypherSampler:
    """A neighbour `Sampler` that draws edges inside Neo4j, by running `sample/hop.cypher`.

    `graph` gives the nodes' row numbers, the time after which events are hidden, and the held-out pairs. Its events are
    not read.
    """

    def __init__(self, store: Store, graph: Graph) -> None:
        self.store, self.graph = store, graph
        self._relations = {name: row for row, name in enumerate(graph.relations)}
        self._hidden: dict[str, dict[str, list[str]]] = {label: defaultdict(list) for label in LABELS}
        for customer, product in [] if graph.hidden is None else graph.hidden.frame().to_numpy():
            self._hidden["Customer"][customer].append(product)
            self._hidden["Product"][product].append(customer)
        ends = np.concatenate([graph.triples.subject, graph.triples.object])
        predicates = np.tile(graph.triples.predicate, 2)
        self._predicates = {
            label: tuple(graph.predicates[np.unique(predicates[(first <= ends) & (ends < first + len(ids))])])
            for label, (first, ids) in graph.labelled.items()
        }

    def draw(self, nodes: Tensor, hop: Hop, seed: int) -> Edges:
        """Sample up to `hop.neighbours` edges of each node, uniformly and without replacement."""
        nodes = nodes.cpu()
        none = np.empty(0, np.int64)
        parts: list[tuple[np.ndarray, ...]] = [(none,) * 5]
        with progress("Sampling neighbours", len(nodes)) as advance:
            parts += self._query_edges(nodes, hop, seed, advance)
        asked, neighbour, relation, times, last = (np.concatenate(column) for column in zip(*parts, strict=True))
        age = np.where(last == UNDATED, 0, np.maximum(self.graph.now - last, 0) / DAY)
        # A node that was loaded after the graph was read has no row.
        order = np.flatnonzero(neighbour >= 0)
        order = order[np.argsort(asked[order], kind="stable")]
        columns = asked, neighbour, relation, times.astype(np.float32), age.astype(np.float32)
        return Edges(*(torch.from_numpy(column[order]) for column in columns))

    def _query_edges(
        self, nodes: Tensor, hop: Hop, seed: int, advance: Callable[[float], None]
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Run the sampling query for `nodes`, one label and chunk at a time, and yield each result's columns.

        The columns are the position in `nodes`, the neighbour's row, the relation, the number of events, and the time
        of the last.
        """
        turns, jitter = sampling_offsets(nodes, hop, seed)
        rows = nodes.numpy()
        for label, (first, ids) in self.graph.labelled.items():
            walks_events = {"Customer": hop.events, "Product": hop.audiences}.get(label, False)
            types = (EVENT_TYPES if walks_events else ()) + (self._predicates[label] if hop.facts else ())
            with_label = np.flatnonzero((first <= rows) & (rows < first + len(ids))) if types else rows[:0]
            for start in range(0, len(with_label), SEEDS_PER_QUERY):
                asked = with_label[start : start + SEEDS_PER_QUERY]
                seeds = ids[rows[asked] - first].tolist()
                [found] = self.store.read(
                    query("sample/hop", Label=label, TYPES=types),
                    ids=seeds,
                    relations=self._relations,
                    cut=self.graph.cut,
                    hidden=[self._hidden[label].get(one, []) for one in seeds],
                    turns=turns[asked].tolist(),
                    jitter=jitter.tolist(),
                )
                numbers = (np.array(found[key], np.int64) for key in ("seeds", "labels", "relations", "times", "lasts"))
                place, labels, *rest = numbers
                advance(len(asked))
                yield asked[place], self._node_rows(labels, np.array(found["ids"], object)), *rest

    def _node_rows(self, labels: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Translate label numbers and ids to node rows, with -1 for a node that the graph lacks."""
        rows = np.empty(len(ids), np.int64)
        for label in np.unique(labels):
            first, known = self.graph.labelled[LABELS[label]]
            found = known.find(ids[labels == label])
            rows[labels == label] = np.where(found < 0, -1, first + found)
        return rows
