"""A K-sampled n-hop neighbourhood: drawn once for thousands of seeds, then cut into each step's blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor

from cartgraph.core.sampling import Edges, Hop, Sampler
from cartgraph.models.sampling.blocks import Block, make_block
from cartgraph.models.sampling.memory import joined, places

T = TypeVar("T")


class Neighbourhood:
    """The edges drawn around `seeds`. A node is drawn for once, however many paths and equal hops reach it."""

    def __init__(self, sampler: Sampler, nodes: int, seeds: Tensor, hops: Sequence[Hop], seed: int) -> None:
        """`nodes` is the graph's size, and `hops` run outwards. The edges are kept on the device of `seeds`."""
        self.hops = hops
        self._place = seeds.new_empty(nodes)
        self._tables = {hop: _Table(nodes, seeds.device) for hop in hops}
        reached = seeds.new_zeros(nodes, dtype=torch.bool)
        reached[seeds] = True
        for hop in hops:
            table = self._tables[hop]
            fresh = (reached & (table.first < 0)).nonzero()[:, 0]
            edges = joined([sampler.draw(fresh, hop, seed)], seeds.device)
            table.add(fresh, edges)
            reached[edges.neighbour] = True

    def edges(self, nodes: Tensor, hop: Hop) -> Edges:
        """What `Sampler.draw` gave for these nodes."""
        return self._tables[hop].of(nodes)

    def blocks(self, seeds: Tensor, revise: Callable[[Tensor, Edges, int], Edges] | None = None) -> list[Block]:
        """The blocks of some distinct seeds, outermost hop first, as DGL orders them.

        `revise(nodes, edges, depth)` may drop or repeat a hop's edges before the next hop is taken.
        """
        blocks: list[Block] = []
        nodes = seeds
        for depth, hop in enumerate(self.hops):
            edges = self.edges(nodes, hop)
            if revise is not None:
                edges = revise(nodes, edges, depth)
            self._place[edges.neighbour] = -1
            self._place[nodes] = 0
            sources = torch.cat([nodes, edges.neighbour[self._place[edges.neighbour] < 0].unique()])
            self._place[sources] = torch.arange(len(sources), device=nodes.device)
            blocks.insert(0, make_block(sources, len(nodes), edges._replace(neighbour=self._place[edges.neighbour])))
            nodes = sources
        return blocks


class _Table:
    """One hop's drawn edges, found by node."""

    def __init__(self, nodes: int, device: torch.device) -> None:
        self.first = torch.full((nodes,), -1, device=device)
        self.size = torch.zeros_like(self.first)
        self.edges: list[Edges] = []  # none yet, or all of them joined

    def add(self, nodes: Tensor, edges: Edges) -> None:
        sizes = torch.bincount(edges.seed, minlength=len(nodes))
        self.first[nodes] = sizes.cumsum(0) - sizes + self.size.sum()
        self.size[nodes] = sizes
        self.edges = [joined([*self.edges, edges], nodes.device)]

    def of(self, nodes: Tensor) -> Edges:
        asked, place = places(self.size[nodes])
        return self.edges[0].take(self.first[nodes][asked] + place)._replace(seed=asked)


def ahead(items: Iterable[T]) -> Iterator[T]:
    """The same items, each fetched by another thread while the one before it is in use."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item
