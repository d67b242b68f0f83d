"""Drawn edges that are kept, and found again by node."""

from collections import defaultdict

import torch
from torch import Tensor

from cartgraph.core.sampling import Edges, Hop, Sampler
from cartgraph.models.sampling.memory import joined, places


class Table:
    """One hop's drawn edges."""

    def __init__(self, nodes: int, device: torch.device | str) -> None:
        self.first = torch.full((nodes,), -1, device=device)
        self.size = torch.zeros_like(self.first)
        self.edges: list[Edges] = []  # none yet, or all of them joined

    def add(self, nodes: Tensor, edges: Edges) -> None:
        sizes = torch.bincount(edges.seed, minlength=len(nodes))
        self.first[nodes] = sizes.cumsum(0) - sizes + sum(len(earlier.seed) for earlier in self.edges)
        self.size[nodes] = sizes
        self.edges = [joined([*self.edges, edges], nodes.device)]

    def of(self, nodes: Tensor) -> Edges:
        asked, place = places(self.size[nodes])
        return self.edges[0].take(self.first[nodes][asked] + place)._replace(seed=asked)


class Remembering:
    """The same draws as `sampler`'s, which is asked only once for a node with under K edges: all are drawn anyway."""

    def __init__(self, sampler: Sampler, nodes: int) -> None:
        self.sampler = sampler
        self._whole: dict[Hop, Table] = defaultdict(lambda: Table(nodes, "cpu"))

    def draw(self, nodes: Tensor, hop: Hop, seed: int) -> Edges:
        nodes, table = nodes.cpu(), self._whole[hop]
        asked = (table.first[nodes] < 0).nonzero()[:, 0]
        drawn = self.sampler.draw(nodes[asked], hop, seed)
        whole = torch.bincount(drawn.seed, minlength=len(asked)) < hop.neighbours
        kept, sampled = (drawn.take(rows.nonzero()[:, 0]) for rows in (whole[drawn.seed], ~whole[drawn.seed]))
        table.add(nodes[asked[whole]], kept._replace(seed=(whole.cumsum(0) - 1)[kept.seed]))
        edges = joined([table.of(nodes), sampled._replace(seed=asked[sampled.seed])], "cpu")
        return edges.take(edges.seed.argsort(stable=True)) if len(sampled.seed) else edges
