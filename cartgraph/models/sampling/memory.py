"""The in-memory neighbour sampler, which holds the adjacency lists in tensors on any device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.sampling import Edges, Hop, sampling_offsets
from cartgraph.core.vocabulary import EVENT_TYPES


def event_edges(histories: Histories, now: int) -> Edges:
    """Collapse events into one edge for each person, kind and product, with their count and the last one's age."""
    events = histories.events
    order = np.lexsort((events.product, events.kind, events.person))  # stable, so each edge's events stay in time
    person, kind, product = events.person[order], events.kind[order].astype(np.int64), events.product[order]
    last = np.flatnonzero(np.diff((person * len(EVENT_TYPES) + kind) * len(histories.products) + product, append=-1))
    times = np.diff(last, prepend=-1).astype(np.float32)
    columns = person[last], product[last], 2 * kind[last], times, histories.ages(now)[order][last]
    return Edges(*map(torch.from_numpy, columns))


def expand_runs(sizes: Tensor) -> tuple[Tensor, Tensor]:
    """For runs of these sizes laid end to end, return each element's run and its position within that run."""
    run = torch.repeat_interleave(sizes)
    return run, torch.arange(len(run), device=sizes.device) - (sizes.cumsum(0) - sizes)[run]


def joined(parts: Sequence[Edges], device: torch.device | str) -> Edges:
    """Concatenate edge lists, on one device."""
    return Edges(*(torch.cat(column).to(device) for column in zip(*parts, strict=True)))


def shuffled(values: Tensor, generator: torch.Generator) -> Tensor:
    """Return the values in a random order."""
    return values[torch.randperm(len(values), generator=generator, device=generator.device)]


class MemorySampler:
    """A `Sampler` over a graph's arrays. It draws the same edges as the Cypher sampler does."""

    def __init__(self, graph: Graph, device: torch.device | str = "cpu") -> None:
        self.graph, self.device = graph, device
        self._adjacencies: dict[tuple[bool, bool, bool], tuple[Tensor, Edges]] = {}

    def draw(self, nodes: Tensor, hop: Hop, seed: int) -> Edges:
        """Return up to `hop.neighbours` edges of each node, by stratified sampling as in `sampling_offsets`."""
        starts, edges = self._adjacency(hop)
        nodes = nodes.to(self.device)
        degrees = starts[nodes + 1] - starts[nodes]
        drawn = degrees.clamp(max=hop.neighbours)
        asked, place = expand_runs(drawn)
        turns, jitter = sampling_offsets(nodes, hop, seed)
        degree, runs = degrees[asked], drawn[asked]  # [drawn edges]
        # Each drawn edge comes from its own stratum, from `low` to `high`, of the node's rotated edge list.
        low, high = place * degree // runs, (place + 1) * degree // runs
        picked = (turns[asked] * (degree > runs) + low + jitter[place] % (high - low)) % degree
        rows = starts[nodes][asked] + picked
        return edges.take(rows)._replace(seed=asked)

    def _adjacency(self, hop: Hop) -> tuple[Tensor, Edges]:
        """Return the edges that this hop may walk in CSR form: each node's start, and the sorted edges."""
        key = hop.events, hop.audiences, hop.facts
        if key not in self._adjacencies:
            edges = joined(self._walkable(hop), self.device)
            order = (edges.relation * self.graph.nodes + edges.neighbour).argsort()
            order = order[edges.seed[order].argsort(stable=True)]
            edges = edges.take(order)
            starts = torch.searchsorted(edges.seed, torch.arange(self.graph.nodes + 1, device=self.device))
            self._adjacencies[key] = starts, edges
        return self._adjacencies[key]

    def _walkable(self, hop: Hop) -> list[Edges]:
        """Return the events and triples that this hop may walk, as directed edges between node rows."""
        graph = self.graph
        found = []
        if hop.events or hop.audiences:
            events = event_edges(graph.histories.clamped(graph.now), graph.now)
            events = events._replace(seed=events.seed + graph.first_customer)
            found += [events] * hop.events + [_reversed(events)] * hop.audiences
        if hop.facts:
            triples = graph.triples[graph.triples.subject != graph.triples.object]
            ends = map(torch.from_numpy, (triples.subject, triples.object, 2 * (triples.predicate + len(EVENT_TYPES))))
            facts = Edges._make([*ends, torch.ones(len(triples)), torch.zeros(len(triples))])
            found += [facts, _reversed(facts)]
        return found


def _reversed(edges: Edges) -> Edges:
    """Return the edges in the opposite direction. A reversed relation's number is the forward one's plus 1."""
    return edges._replace(seed=edges.neighbour, neighbour=edges.seed, relation=edges.relation + 1)
