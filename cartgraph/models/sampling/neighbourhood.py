"""A sampled n-hop neighbourhood, drawn once for thousands of seeds and then cut into each step's blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor

from cartgraph.core.sampling import Edges, Hop, Sampler
from cartgraph.models.sampling.blocks import Block, make_block
from cartgraph.models.sampling.cache import EdgeTable
from cartgraph.models.sampling.memory import joined

T = TypeVar("T")
# Given a hop's nodes, edges and depth, it returns the edges to walk. It may drop or repeat some.
EdgeFilter = Callable[[Tensor, Edges, int], Edges]
NODE_BITS = 40  # a node in a batch is one number, with the batch above these bits


class Neighbourhood:
    """The edges sampled around `seeds`. Each node is sampled once a hop type, however many paths reach it."""

    def __init__(self, sampler: Sampler, nodes: int, seeds: Tensor, hops: Sequence[Hop], seed: int) -> None:
        """`nodes` is the graph's size, and `hops` run outwards. The edges are kept on the device of `seeds`."""
        self.hops = hops
        self._tables = {hop: EdgeTable(nodes, seeds.device) for hop in hops}
        reached = seeds.new_zeros(nodes, dtype=torch.bool)
        reached[seeds] = True
        for hop in hops:
            table = self._tables[hop]
            unsampled = (reached & (table.first < 0)).nonzero()[:, 0]
            edges = joined([sampler.draw(unsampled, hop, seed)], seeds.device)
            table.add(unsampled, edges)
            reached[edges.neighbour] = True

    def edges(self, nodes: Tensor, hop: Hop) -> Edges:
        """Return the edges that were drawn for these nodes."""
        return self._tables[hop].of(nodes)

    def blocks(self, seeds: Tensor, edge_filter: EdgeFilter | None = None) -> list[Block]:
        """Return the blocks of some distinct seeds, outermost hop first, as DGL orders them."""
        return self.batches(seeds, torch.zeros_like(seeds), 1, edge_filter)[0]

    def batches(
        self,
        seeds: Tensor,
        batch: Tensor,
        count: int,
        edge_filter: EdgeFilter | None = None,
        first_hop: Edges | None = None,
    ) -> list[list[Block]]:
        """Return the message-passing blocks of each of `count` mini-batches, outermost hop first.

        `batch` is sorted, and holds each seed node's mini-batch number. All are built together, so that a GPU is waited
        for only once. `edge_filter` may drop or resample each hop's edges. `first_hop` takes the place of the seeds'
        own edges, and then a customer may be a seed several times.
        """
        found: list[list[Block]] = [[] for _ in range(count)]
        nodes = seeds
        for depth, hop in enumerate(self.hops):
            edges = self.edges(nodes, hop) if depth or first_hop is None else first_hop
            if edge_filter is not None:
                edges = edge_filter(nodes, edges, depth)
            edge_batch = batch[edges.seed]
            sources, source_batch, place = _sources(nodes, batch, edges.neighbour, edge_batch)
            # [3, count + 1]: where each mini-batch's destinations, sources and edges start.
            starts = torch.stack([batch_starts(one, count) for one in (batch, source_batch, edge_batch)])
            edges = edges._replace(seed=edges.seed - starts[0][edge_batch], neighbour=place - starts[1][edge_batch])
            destinations, source_sizes, edge_sizes = starts.diff().tolist()
            parts = sources.split(source_sizes), destinations, *(column.split(edge_sizes) for column in edges)
            for blocks, some, first, *columns in zip(found, *parts, strict=True):
                blocks.insert(0, make_block(some, first, Edges(*columns)))
            nodes, batch = sources, source_batch
        return found


def batch_starts(batch: Tensor, count: int) -> Tensor:
    """Return the `count + 1` boundaries of the mini-batches in `batch`, a sorted tensor of mini-batch numbers."""
    return torch.searchsorted(batch, torch.arange(count + 1, device=batch.device))


def _sources(
    nodes: Tensor, batch: Tensor, neighbours: Tensor, neighbour_batch: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """List each mini-batch's source nodes: its destination nodes first, and then their other neighbours.

    Returns the source nodes, the mini-batch of each, and each neighbour's position among them.
    """
    keys, key = torch.cat([batch << NODE_BITS | nodes, neighbour_batch << NODE_BITS | neighbours]).unique(
        return_inverse=True
    )
    node_key, neighbour_key = key.split([len(nodes), len(neighbours)])
    order = torch.cat(
        [node_key, torch.ones_like(keys, dtype=torch.bool).index_fill_(0, node_key, False).nonzero()[:, 0]]
    )
    batches, moved = (keys[order] >> NODE_BITS).sort(stable=True)
    order = order[moved]
    place = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
    return keys[order] & (2**NODE_BITS - 1), batches, place[neighbour_key]


def prefetch(items: Iterable[T]) -> Iterator[T]:
    """Yield the same items, each fetched by a background thread while the one before it is in use."""
    source = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item
