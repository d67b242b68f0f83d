"""The arithmetic of one sub-aggregation (eq. 3 to 7), over any block and on any device."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from cartgraph.models.sampling.blocks import Block, PlainBlock


def pick(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]`, by the operation whose gradient adds up in the same order in every run."""
    return values.index_select(0, rows)


class _Unit(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, vectors: Tensor) -> Tensor:
        lengths = torch.linalg.vector_norm(vectors, dim=1, keepdim=True).clamp_(min=1e-12)
        context.save_for_backward(units := vectors / lengths, lengths)
        return units

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        (units, lengths), [gradient] = context.saved_tensors, gradients
        along = gradient * units
        return torch.addcmul(gradient, units, along.sum(1, keepdim=True), value=-1, out=along).div_(lengths)


def unit(vectors: Tensor) -> Tensor:
    """torch's `normalize`, whose own gradient takes three times as many passes over the rows."""
    return _Unit.apply(vectors)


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
        columns = [*block.edges(), *(block.edata[key] for key in ("relation", "times", "age"))]
        if not isinstance(block, PlainBlock) and (columns[1].diff() < 0).any():
            order = columns[1].argsort(stable=True)
            columns = [column[order] for column in columns]
        source, destination, relation, times, age = columns
        starts = torch.searchsorted(destination, torch.arange(block.num_dst_nodes(), device=destination.device))
        return cls(source, destination, relation, times, age, starts)

    def total(self, values: Tensor) -> Tensor:
        """For each destination, the sum of its edges' values."""
        return values.new_zeros(len(self.starts)).index_add_(0, self.destination, values)

    def largest(self, values: Tensor) -> Tensor:
        """For each edge, the largest value among its destination's edges."""
        floor = values.new_full((len(self.starts),), -torch.inf)
        return pick(floor.scatter_reduce_(0, self.destination, values.detach(), "amax"), self.destination)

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
