"""Caches of sampled edges, indexed by node."""

from collections import defaultdict

import torch
from torch import Tensor

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.sampling import Edges, Hop, Sampler
from cartgraph.models.sampling.memory import MemorySampler, expand_runs, joined


class EdgeTable:
    """A cache of the edges that were sampled for one hop, looked up by node.

    They are stored in CSR form: `first` holds where each node's edges start, or -1 if the node has not been added.
    """

    def __init__(self, nodes: int, device: torch.device | str) -> None:
        self.first = torch.full((nodes,), -1, device=device)
        self.size = torch.zeros_like(self.first)
        self.edges: list[Edges] = []  # none yet, or all of them joined

    def add(self, nodes: Tensor, edges: Edges) -> None:
        """Store the edges drawn for these nodes."""
        sizes = torch.bincount(edges.seed, minlength=len(nodes))
        self.first[nodes] = sizes.cumsum(0) - sizes + sum(len(earlier.seed) for earlier in self.edges)
        self.size[nodes] = sizes
        self.edges = [joined([*self.edges, edges], nodes.device)]

    def of(self, nodes: Tensor) -> Edges:
        """Return the stored edges of these nodes, as `Sampler.draw` would."""
        asked, place = expand_runs(self.size[nodes])
        return self.edges[0].take(self.first[nodes][asked] + place)._replace(seed=asked)


class CachedSampler:
    """A caching wrapper around a `Sampler`.

    It caches the nodes with fewer edges than a hop samples, since a draw then always gives all of them.
    """

    def __init__(self, sampler: Sampler, nodes: int) -> None:
        self.sampler = sampler
        self._whole: dict[Hop, EdgeTable] = defaultdict(lambda: EdgeTable(nodes, "cpu"))

    def draw(self, nodes: Tensor, hop: Hop, seed: int) -> Edges:
        """Return sampled edges for these nodes, asking the wrapped sampler only about those that are not cached."""
        nodes, table = nodes.cpu(), self._whole[hop]
        asked = (table.first[nodes] < 0).nonzero()[:, 0]
        drawn = self.sampler.draw(nodes[asked], hop, seed)
        # A node with fewer than K edges was drawn whole, and goes into the cache.
        whole = torch.bincount(drawn.seed, minlength=len(asked)) < hop.neighbours
        kept, sampled = (drawn.take(rows.nonzero()[:, 0]) for rows in (whole[drawn.seed], ~whole[drawn.seed]))
        table.add(nodes[asked[whole]], kept._replace(seed=(whole.cumsum(0) - 1)[kept.seed]))
        edges = joined([table.of(nodes), sampled._replace(seed=asked[sampled.seed])], "cpu")
        return edges.take(edges.seed.argsort(stable=True)) if len(sampled.seed) else edges


def sampler_for(graph: Graph, options: FitOptions, device: torch.device) -> Sampler:
    """Return the sampler that `options` asks for, behind a cache, or else one that samples in memory."""
    if options.sampler is None:
        return MemorySampler(graph, device)
    return CachedSampler(options.sampler(graph), graph.nodes)
