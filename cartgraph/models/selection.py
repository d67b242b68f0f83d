"""Top-k selection from a batch's scores, under a mask of the products that a list must not hold."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.array_ops import find_sorted, is_in


@dataclass(frozen=True, eq=False)
class Mask:
    """What one batch's lists must not hold: some products for everyone, and some pairs of a person and a product."""

    excluded_products: np.ndarray  # bool, [products]
    person: np.ndarray  # [excluded pairs]
    product: np.ndarray

    def allows(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return which of these pairs may be listed."""
        width = len(self.excluded_products)
        excluded_pair = is_in(person * width + product, self.person * width + self.product)
        return ~(self.excluded_products[product] | excluded_pair)

    def within(self, products: np.ndarray) -> "Mask":
        """Return the mask for a score matrix whose columns are only these sorted products."""
        column = find_sorted(products, self.product)
        return Mask(self.excluded_products[products], self.person[column >= 0], column[column >= 0])

    def apply(self, scores: Tensor) -> Tensor:
        """Set the excluded cells of a [people, products] matrix to minus infinity, in place."""
        if self.excluded_products.any():
            scores.masked_fill_(torch.as_tensor(self.excluded_products, device=scores.device), -torch.inf)
        scores[self.person, self.product] = -torch.inf
        return scores


def top_k(scores: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """Return each row's `n` highest scores and their columns.

    Ties go to the first column, so that a shorter list is always the start of a longer one.
    """
    values, columns = scores.topk(min(n + 1, scores.shape[1]))
    tied = ((values[:, 1:] == values[:, :-1]) & (values[:, 1:] > -torch.inf)).any(1).nonzero()[:, 0]
    if len(tied):
        # Floats order as their bits do once the negative ones are mirrored, which leaves room for the column.
        bits = (scores[tied] + 0.0).view(torch.int32).long()
        keys = torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits) * 2**32 - torch.arange(bits.shape[1], device=bits.device)
        columns[tied] = keys.topk(columns.shape[1]).indices
    return values[:, :n], columns[:, :n]
