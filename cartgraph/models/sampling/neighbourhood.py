"""A K-sampled n-hop neighbourhood: drawn once for thousands of seeds, then cut into each step's blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor

from cartgraph.core.sampling import Edges, Hop, Sampler
from cartgraph.models.sampling.blocks import Block, make_block
from cartgraph.models.sampling.memory import joined
from cartgraph.models.sampling.table import Table

T = TypeVar("T")
# From a hop's nodes, its edges and its depth to the edges that are walked. It may drop or repeat some.
Revise = Callable[[Tensor, Edges, int], Edges]
NODE_BITS = 40  # a node in a batch is one number, with the batch above these bits


class Neighbourhood:
    """The edges drawn around `seeds`. A node is drawn for once, however many paths and equal hops reach it."""

    def __init__(self, sampler: Sampler, nodes: int, seeds: Tensor, hops: Sequence[Hop], seed: int) -> None:
        """`nodes` is the graph's size, and `hops` run outwards. The edges are kept on the device of `seeds`."""
        self.hops = hops
        self._tables = {hop: Table(nodes, seeds.device) for hop in hops}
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

    def blocks(self, seeds: Tensor, revise: Revise | None = None) -> list[Block]:
        """The blocks of some distinct seeds, outermost hop first, as DGL orders them."""
        return self.batches(seeds, torch.zeros_like(seeds), 1, revise)[0]

    def batches(self, seeds: Tensor, batch: Tensor, count: int, revise: Revise | None = None) -> list[list[Block]]:
        """The `blocks` of `count` batches, cut together to wait for a GPU only once. `batch` is in order."""
        found: list[list[Block]] = [[] for _ in range(count)]
        nodes = seeds
        for depth, hop in enumerate(self.hops):
            edges = self.edges(nodes, hop)
            if revise is not None:
                edges = revise(nodes, edges, depth)
            edge_batch = batch[edges.seed]
            sources, source_batch, place = _sources(nodes, batch, edges.neighbour, edge_batch)
            starts = torch.stack([starts_of(one, count) for one in (batch, source_batch, edge_batch)])
            edges = edges._replace(seed=edges.seed - starts[0][edge_batch], neighbour=place - starts[1][edge_batch])
            destinations, source_sizes, edge_sizes = starts.diff().tolist()
            parts = sources.split(source_sizes), destinations, *(column.split(edge_sizes) for column in edges)
            for blocks, some, first, *columns in zip(found, *parts, strict=True):
                blocks.insert(0, make_block(some, first, Edges(*columns)))
            nodes, batch = sources, source_batch
        return found


def starts_of(batch: Tensor, count: int) -> Tensor:
    """Where each of `count` batches starts in the ordered `batch`, and then its length."""
    return torch.searchsorted(batch, torch.arange(count + 1, device=batch.device))


def _sources(nodes: Tensor, batch: Tensor, neighbours: Tensor, theirs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Batch by batch, its nodes and then their other neighbours; the batch of each; and each neighbour's place."""
    keys, key = torch.cat([batch << NODE_BITS | nodes, theirs << NODE_BITS | neighbours]).unique(return_inverse=True)
    own, far = key.split([len(nodes), len(neighbours)])
    order = torch.cat([own, torch.ones_like(keys, dtype=torch.bool).index_fill_(0, own, False).nonzero()[:, 0]])
    batches, moved = (keys[order] >> NODE_BITS).sort(stable=True)
    order = order[moved]
    place = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    return keys[order] & (2**NODE_BITS - 1), batches, place[far]


def ahead(items: Iterable[T]) -> Iterator[T]:
    """The same items, each fetched by another thread while the one before it is in use."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item
