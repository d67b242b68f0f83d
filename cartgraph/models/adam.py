"""Adam, through torch's own function. Its optimiser classes first import torch's compiler, which takes seconds."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    def __init__(self, weights: Iterable[Tensor], decay: float = 0) -> None:
        self.weights, self.decay = list(weights), decay
        self._states = [(torch.zeros_like(one), torch.zeros_like(one), one.new_zeros(())) for one in self.weights]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Use the weights' gradients, and clear them."""
        taught = [
            (one, one.grad, *state)
            for one, state in zip(self.weights, self._states, strict=True)
            if one.grad is not None
        ]
        weights, gradients, means, squares, counts = map(list, zip(*taught, strict=True))
        adam(
            *(weights, gradients, means, squares, [], counts),
            fused=True,
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
        for weight in weights:
            weight.grad = None
