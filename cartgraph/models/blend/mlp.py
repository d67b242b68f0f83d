"""The reranker's network: a multilayer perceptron that learns, by a listwise loss, what to add to a starting score."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, silu, softplus

from cartgraph.core.data.array_ops import expand_ranges
from cartgraph.models.blend.features import TrainingSet

HIDDEN_UNITS = 96
QUERIES_PER_STEP, EPOCHS = 64, 15
MIN_STEPS, MAX_STEPS = 60, 600
LEARNING_RATE, WEIGHT_DECAY, FEATURE_DROPOUT = 0.015, 0.2, 0.1
# An L2 penalty, divided by the number of queries: with few of them the network stays close to the starting score.
PRIOR_WEIGHT = 1
# Order within a list is what counts. This much of a pointwise loss keeps two people's scores comparable.
POINTWISE_WEIGHT = 0.1
LINEAR_RANGE = 4  # a standardised feature is nearly linear up to about this size, and logarithmic beyond
INTEGRATION_POINTS = 128


@dataclass(frozen=True)
class Mlp:
    """A multilayer perceptron whose output corrects a candidate's heuristic score.

    It has one hidden layer of SiLU units beside a linear path, over robustly standardised features.
    """

    centre: np.ndarray  # [features]
    spread: np.ndarray  # [features], infinite for one that never varied in training, which is then ignored
    input_weights: np.ndarray  # [features, HIDDEN_UNITS + 1]; the last column is the linear path
    input_bias: np.ndarray  # [HIDDEN_UNITS + 1]
    output_weights: np.ndarray  # [HIDDEN_UNITS]

    @classmethod
    def fit(cls, data: TrainingSet, start: np.ndarray, seed: int) -> Self:
        """Train with AdamW on random batches of queries. `start` is each candidate's score before the network's."""
        rng = np.random.default_rng(seed)
        mlp, starts = cls._untrained(data, rng), data.starts
        weights = [weight.requires_grad_() for weight in mlp._weights()]  # which the steps change in place
        optimiser = torch.optim.AdamW(weights, weight_decay=WEIGHT_DECAY, fused=True)
        # A query with many targets says more than one with few, but not in proportion.
        query_weight = np.repeat(np.add.reduceat(data.relevance, starts[:-1]) ** -0.5, data.sizes)
        inputs = mlp._standardised(data.features.table)
        labels = torch.from_numpy(np.stack([start, data.relevance, query_weight], axis=1)).float()

        steps = int(np.clip(EPOCHS * data.queries // QUERIES_PER_STEP, MIN_STEPS, MAX_STEPS))
        for step in range(steps):
            queries = rng.integers(data.queries, size=QUERIES_PER_STEP)
            rows, query = map(torch.from_numpy, expand_ranges(starts, queries))
            # A feature is dropped for a whole query, so that dropout itself does not tell its candidates apart.
            is_kept = torch.from_numpy(rng.random((QUERIES_PER_STEP, inputs.shape[1])) >= FEATURE_DROPOUT)
            batch = inputs.index_select(0, rows).mul_((is_kept / (1 - FEATURE_DROPOUT)).index_select(0, query))
            start_scores, relevance, weight = labels.index_select(0, rows).T
            loss = _ranking_loss(_forward(batch, *weights) + start_scores, relevance, weight, query)
            penalty = weights[0].square().sum() + weights[2].square().sum()
            (loss + PRIOR_WEIGHT / data.queries * penalty).backward()
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        return mlp

    @classmethod
    def _untrained(cls, data: TrainingSet, rng: np.random.Generator) -> Self:
        """Return a network with small random weights, which standardises by these features' medians and spreads."""
        table, width = data.features.table, len(data.features.names)
        sample = np.ma.masked_invalid(table[:: len(table) // 10_000 + 1])
        centre = np.ma.median(sample, axis=0).filled(0)
        centre[np.array(data.features.names) == "history: own"] = 0  # it is 1 or missing, and must tell those apart
        spread = 1.5 * np.abs(sample - centre).mean(axis=0).filled(0)
        input_weights = rng.normal(0, 0.6 / width**0.5, (width, HIDDEN_UNITS + 1))
        input_weights[:, -1] = 0
        output_weights = rng.normal(0, 0.2 / HIDDEN_UNITS**0.5, HIDDEN_UNITS)
        parts = centre, np.where(spread > 0, spread, np.inf), input_weights, np.zeros(HIDDEN_UNITS + 1), output_weights
        return cls(*(part.astype(np.float32) for part in parts))

    def _weights(self) -> list[Tensor]:
        """Return tensors that share the weights' memory."""
        return [torch.from_numpy(part) for part in (self.input_weights, self.input_bias, self.output_weights)]

    def _standardised(self, table: np.ndarray) -> Tensor:
        """Centre and scale each feature, and compress its tails by a signed logarithm. A missing value becomes 0."""
        values = (torch.from_numpy(table) - torch.from_numpy(self.centre)).div_(torch.from_numpy(self.spread))
        return values.nan_to_num_(0, 0, 0).abs().div_(LINEAR_RANGE).log1p_().mul_(LINEAR_RANGE).copysign_(values)

    def scores(self, table: np.ndarray) -> np.ndarray:
        """Return the network's output for each row of features."""
        return _forward(self._standardised(table), *self._weights()).numpy()

    def attributions(self, row: np.ndarray) -> np.ndarray:
        """Split the output for one row among its features, by integrated gradients (Sundararajan et al., 2017).

        The parts add up to that output less the output for the median of every feature.
        """
        inputs = self._standardised(row[None])
        path = (inputs * (torch.arange(INTEGRATION_POINTS)[:, None] + 0.5) / INTEGRATION_POINTS).requires_grad_()
        [gradients] = torch.autograd.grad(_forward(path, *self._weights()).sum(), path)
        return (inputs[0] * gradients.mean(0)).numpy()


def _forward(inputs: Tensor, input_weights: Tensor, input_bias: Tensor, output_weights: Tensor) -> Tensor:
    """Return the network's output for each row of standardised inputs: the hidden layer's plus the linear path's."""
    hidden = silu(torch.addmm(input_bias[:-1], inputs, input_weights[:, :-1]))
    return hidden @ output_weights + inputs @ input_weights[:, -1] + input_bias[-1]


def _ranking_loss(scores: Tensor, relevance: Tensor, weight: Tensor, query: Tensor) -> Tensor:
    """Return the softmax loss of each target against its query's negatives, plus a little binary cross-entropy.

    Each tensor has an entry for each candidate: its score, its relevance (0 for a negative), its weight in the loss,
    and the number of its query within the batch.
    """
    is_target = (relevance > 0).float()
    negatives = torch.zeros(QUERIES_PER_STEP).index_add(0, query, scores.clamp(max=30).exp() * (1 - is_target))
    listwise = softplus((negatives + 1e-6).log().index_select(0, query) - scores) * relevance
    pointwise = binary_cross_entropy_with_logits(scores, is_target, reduction="none")
    return (listwise + POINTWISE_WEIGHT * pointwise) @ weight / QUERIES_PER_STEP
