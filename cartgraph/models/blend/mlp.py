"""A small neural ranker. It follows the inputs' scores smoothly, where trees take steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from cartgraph.core.data.array_ops import expand_ranges
from cartgraph.models.blend.features import Examples

HIDDEN = 48
LISTS_A_STEP, MOST_STEPS, MOST_PASSES = 64, 400, 15
RATE, DECAY = 0.015, 0.5
# Order within a list is what counts. This much of a pointwise loss keeps two people's scores comparable.
POINTWISE = 0.1


@dataclass(frozen=True)
class MlpRanker:
    centre: np.ndarray  # [features]
    spread: np.ndarray
    inner: np.ndarray  # [features + 2, HIDDEN + 1], of which the last column is added as it is
    outer: np.ndarray  # [HIDDEN]

    @classmethod
    def fit(cls, examples: Examples, start: np.ndarray, seed: int) -> Self:
        """It learns what to add to `start`."""
        rng, table = np.random.default_rng(seed), examples.features.table
        sample = np.ma.masked_invalid(table[:: len(table) // 10_000 + 1])
        centre = np.ma.median(sample, axis=0).filled(0)
        spread = 1.5 * np.abs(sample - centre).mean(axis=0).filled(0)
        inner = rng.normal(0, 0.5 / table.shape[1] ** 0.5, (table.shape[1] + 2, HIDDEN + 1)) * (
            np.arange(HIDDEN + 1) < HIDDEN
        )
        parts = centre, np.where(spread > 0, spread, np.inf), inner, rng.normal(0, 0.5 / HIDDEN**0.5, HIDDEN)
        net = cls(*(part.astype(np.float32) for part in parts))

        # These share the net's arrays, which the steps change in place.
        weights = [torch.from_numpy(part).requires_grad_() for part in (net.inner, net.outer)]
        optimiser, starts = torch.optim.AdamW(weights, weight_decay=DECAY, fused=True), examples.starts
        columns = (
            net.prepared(table),
            *(torch.from_numpy(one).float() for one in (start, examples.right, examples.weight)),
        )
        steps = min(MOST_PASSES * examples.lists // LISTS_A_STEP + 1, MOST_STEPS)
        for step in range(steps):
            rows, owner = map(torch.from_numpy, expand_ranges(starts, rng.integers(examples.lists, size=LISTS_A_STEP)))
            inputs, head_start, right, weight = (column.index_select(0, rows) for column in columns)
            scores = _forward(inputs, *weights) + head_start
            misses = torch.zeros(LISTS_A_STEP).index_add(0, owner, scores.clamp(max=30).exp() * (1 - right)) + 1e-6
            within = softplus(misses.log().index_select(0, owner) - scores) * right
            alone = binary_cross_entropy_with_logits(scores, right, reduction="none")
            ((within + POINTWISE * alone) @ weight / LISTS_A_STEP).backward()
            optimiser.param_groups[0]["lr"] = RATE * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        return net

    def prepared(self, table: np.ndarray) -> Tensor:
        """Each feature around its median, with long tails drawn in; then the share that is missing, and a 1."""
        values = (torch.from_numpy(table) - torch.from_numpy(self.centre)).div_(torch.from_numpy(self.spread))
        missing = values.isnan().sum(1, keepdim=True) / 8
        values = values.nan_to_num_(0, 0, 0)
        return torch.cat([values.abs().log1p_().copysign_(values), missing, torch.ones_like(missing)], dim=1)

    def scores(self, table: np.ndarray) -> np.ndarray:
        return _forward(self.prepared(table), torch.from_numpy(self.inner), torch.from_numpy(self.outer)).numpy()


def _forward(inputs: Tensor, inner: Tensor, outer: Tensor) -> Tensor:
    hidden = inputs @ inner
    return hidden[:, :-1].relu() @ outer + hidden[:, -1]
