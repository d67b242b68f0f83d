"""Message passing over one block (the paper's eq. 3 to 7), as segment operations in torch on any device."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from cartgraph.models.sampling.blocks import Block, PlainBlock


def gather(values: Tensor, rows: Tensor) -> Tensor:
    """Return `values[rows]` by `index_select`, whose gradient is deterministic, unlike that of indexing."""
    return values.index_select(0, rows)


@dataclass(frozen=True)
class Layer:
    """One hop's edges, with the per-destination sums, softmax and pooling that message passing needs.

    The edges are sorted by destination node. Every tensor but `starts` has one entry for each edge.
    """

    source: Tensor
    destination: Tensor
    relation: Tensor
    times: Tensor
    age: Tensor
    starts: Tensor  # [destinations]: the position of each one's first edge

    @classmethod
    def of(cls, block: Block) -> "Layer":
        """Return the layer of a block's edges, sorting them by destination if DGL has not."""
        columns = [*block.edges(), *(block.edata[key] for key in ("relation", "times", "age"))]
        if not isinstance(block, PlainBlock) and (columns[1].diff() < 0).any():
            order = columns[1].argsort(stable=True)
            columns = [column[order] for column in columns]
        source, destination, relation, times, age = columns
        starts = torch.searchsorted(destination, torch.arange(block.num_dst_nodes(), device=destination.device))
        return cls(source, destination, relation, times, age, starts)

    @cached_property
    def position(self) -> Tensor:
        """Each edge's place in its history, from 0 for the newest. Edges of one time, as in an order, share a place."""
        keys = self.destination << 32 | self.age.view(torch.int32)  # floats from 0 up sort as their bits do
        keys, order = keys.sort()
        moment = (keys.diff(prepend=keys[:1]) != 0).cumsum(0)
        return torch.empty_like(moment).scatter_(0, order, moment - moment[self.starts[self.destination]])

    def segment_sum(self, values: Tensor) -> Tensor:
        """Return, for each edge, the sum of the values of its destination's edges."""
        sums = values.new_zeros(len(self.starts)).index_add_(0, self.destination, values)
        return gather(sums, self.destination)

    def segment_max(self, values: Tensor) -> Tensor:
        """Return, for each edge, the largest value among its destination's edges. It has no gradient."""
        floor = values.new_full((len(self.starts),), -torch.inf)
        return gather(floor.scatter_reduce_(0, self.destination, values.detach(), "amax"), self.destination)

    def softmax(self, logits: Tensor) -> Tensor:
        """Return the softmax over each destination's edges."""
        raised = (logits - self.segment_max(logits)).exp()
        return raised / self.segment_sum(raised)

    def uniform_weights(self) -> Tensor:
        """Return the edge weights of a plain mean."""
        return 1 / self.segment_sum(torch.ones_like(self.age))

    def latest_weights(self) -> Tensor:
        """Return the edge weights of a mean over each destination's newest edges."""
        newest = (self.position == 0).float()
        return newest / self.segment_sum(newest)

    def weighted_sum(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """Return, for each destination, the weighted sum of its sources' vectors (eq. 7)."""
        return embedding_bag(self.source, vectors, self.starts, mode="sum", per_sample_weights=weights)
