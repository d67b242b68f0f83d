"""From a batch's scores to the best products that are allowed."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.array_ops import find_sorted, is_in


@dataclass(frozen=True, eq=False)
class Barred:
    """What one batch's lists must not hold: whole products, and pairs of a person and a product."""

    closed: np.ndarray
    person: np.ndarray
    product: np.ndarray

    def allows(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        width = len(self.closed)
        return ~(self.closed[product] | is_in(person * width + product, self.person * width + self.product))

    def within(self, products: np.ndarray) -> "Barred":
        """The same for scores that have a column for these products alone, which are in order."""
        column = find_sorted(products, self.product)
        return Barred(self.closed[products], self.person[column >= 0], column[column >= 0])

    def strike(self, scores: Tensor) -> Tensor:
        """Set the barred cells to minus infinity, in place."""
        if self.closed.any():
            scores.masked_fill_(torch.as_tensor(self.closed, device=scores.device), -torch.inf)
        scores[self.person, self.product] = -torch.inf
        return scores


def best(scores: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """Each row's `n` highest scores and their columns. Of equal scores the first column wins, so that a shorter list
    is the start of a longer one."""
    values, columns = highest(scores, n + 1)
    tied = ((values[:, 1:] == values[:, :-1]) & (values[:, 1:] > -torch.inf)).any(1).nonzero()[:, 0]
    if len(tied):
        # Floats order as their bits do once the negative ones are mirrored, which leaves room for the column.
        bits = (scores[tied] + 0.0).view(torch.int32).long()
        keys = torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits) * 2**32 - torch.arange(bits.shape[1], device=bits.device)
        columns[tied] = keys.topk(columns.shape[1]).indices
    return values[:, :n], columns[:, :n]


def highest(scores: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """`topk`, several times quicker on long rows: the `n` highest scores lie in the `n` groups of highest maximum."""
    width = scores.shape[1]
    size = math.isqrt(width // max(n, 1))
    if size < 4:
        return scores.topk(min(n, width))
    groups = width // size
    chosen = scores[:, : size * groups].unflatten(1, (size, groups)).amax(1).topk(n, sorted=False).indices
    members = chosen[:, :, None] + groups * torch.arange(size, device=scores.device)
    left_over = torch.arange(size * groups, width, device=scores.device).expand(len(scores), -1)
    columns = torch.cat([members.flatten(1), left_over], dim=1)
    values, places = scores.gather(1, columns).topk(n)
    return values, columns.gather(1, places)
