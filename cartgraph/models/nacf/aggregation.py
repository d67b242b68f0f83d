"""The arithmetic of one sub-aggregation (eq. 3 to 7), over any block and on any device."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from cartgraph.models.sampling.blocks import Block


def pick(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, by the operation whose gradient adds up in the same order in every run."""
    return values.index_select(0, rows)


@dataclass(frozen=True)
class Layer:
    """A block's edges, grouped by destination. Every tensor but `starts` has one entry an edge."""

    source: Tensor
    destination: Tensor
    relation: Tensor
    times: Tensor
    age: Tensor
    starts: Tensor  # [destinations]

    @classmethod
    def of(cls, block: Block) -> "Layer":
        source, destination = block.edges()
        destination, order = destination.sort(stable=True)
        starts = torch.searchsorted(destination, torch.arange(block.num_dst_nodes(), device=destination.device))
        relation, times, age = (block.edata[key][order] for key in ("relation", "times", "age"))
        return cls(source[order], destination, relation, times, age, starts)

    def total(self, values: Tensor) -> Tensor:
        """For each destination, the sum of its edges' values."""
        return values.new_zeros(len(self.starts)).index_add(0, self.destination, values)

    def largest(self, values: Tensor) -> Tensor:
        """For each edge, the largest value among its destination's edges."""
        floor = values.new_full((len(self.starts),), -torch.inf)
        return floor.scatter_reduce(0, self.destination, values.detach(), "amax")[self.destination]

    def softmax(self, logits: Tensor) -> Tensor:
        """Over each destination's edges."""
        raised = (logits - self.largest(logits)).exp()
        return raised / pick(self.total(raised), self.destination)

    def even(self) -> Tensor:
        """The weights of a plain mean."""
        return self.softmax(torch.zeros_like(self.age))

    def mix(self, vectors: Tensor, weights: Tensor) -> Tensor:
        """Eq. 7: for each destination, the weighted sum of its sources' vectors. No vector is copied for an edge."""
        return embedding_bag(self.source, vectors, self.starts, mode="sum", per_sample_weights=weights)
