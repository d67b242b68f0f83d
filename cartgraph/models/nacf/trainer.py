"""The training loop of `nacf`."""

from collections.abc import Callable, Generator
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime import torchrun
from cartgraph.core.sampling import Sampler
from cartgraph.models.nacf.batch_sampler import BatchSampler
from cartgraph.models.nacf.network import Network
from cartgraph.models.nacf.training_batch import TrainingBatch
from cartgraph.models.sampling.neighbourhood import prefetch

# The scalar weights of attention and bias learn this much faster than the matrices.
SCALAR_RATE_FACTOR = 3
WEIGHT_DECAY = {"set": 0, "next": 0.1}  # of the matrices, by objective


class _Loss(nn.Module):
    """Wraps the loss, because DistributedDataParallel needs every use of a weight to lie inside one `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: TrainingBatch) -> Tensor:
        return batch.loss(self.network)


class Trainer:
    """Trains a network with Adam, data-parallel when the process runs under torchrun."""

    def __init__(self, network: Network, seed: int, advance: Callable[[float], None] = lambda _: None) -> None:
        """Set up the optimiser.

        `advance` reports progress: it is called after each step with that share of an epoch.
        """
        self.network = network
        self.loss: nn.Module = _Loss(network)
        if torchrun.world_size() > 1:
            torchrun.process_group()
            self.loss = DistributedDataParallel(self.loss, broadcast_buffers=False, find_unused_parameters=True)
        self.rng, self.advance = np.random.default_rng(seed), advance
        matrices = [weight for weight in network.parameters() if weight.dim() == 2]
        scalars = [weight for weight in network.parameters() if weight.dim() < 2]
        groups: list[dict[str, Any]] = [
            {"params": matrices, "weight_decay": WEIGHT_DECAY[network.settings.objective]},
            {"params": scalars},
        ]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=0, fused=True)

    def epochs(self, graph: Graph, sampler: Sampler, count: int, decay: bool = False) -> Generator[None, None, None]:
        """Train for `count` epochs, yielding after each. With `decay`, the learning rate falls linearly to zero."""
        network = self.network
        network.count_events(graph)
        batches = BatchSampler(graph, sampler, network.settings, network.item_bias.device)
        # Drawn now, since how far `prefetch` gets before training stops must not change what follows.
        seeds = self.rng.integers(2**31, size=count if batches.steps else 0).tolist()
        rounds = prefetch(chain.from_iterable(map(batches.epoch, seeds)))
        for step, batch in enumerate(chain.from_iterable(rounds)):
            self.step(batch, network.settings.rate * (1 - decay * step / (count * batches.steps)))
            self.advance(1 / batches.steps)
            if (step + 1) % batches.steps == 0:
                yield

    def step(self, batch: TrainingBatch, learning_rate: float) -> None:
        """Take one gradient step."""
        self.loss(batch).backward()
        for group, factor in zip(self.optimiser.param_groups, (1, SCALAR_RATE_FACTOR), strict=True):
            group["lr"] = learning_rate * factor
        self.optimiser.step()
        self.optimiser.zero_grad()
