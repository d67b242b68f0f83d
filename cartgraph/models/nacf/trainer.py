"""The optimisation of `nacf`'s network, an epoch at a time."""

from collections.abc import Callable, Generator
from itertools import chain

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

# The few weights of attention and bias learn this much faster than the vectors.
SCALAR_RATE_FACTOR = 3


class _Loss(nn.Module):
    """DistributedDataParallel needs every use of a weight to lie inside one `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: TrainingBatch) -> Tensor:
        return batch.loss(self.network)


class Trainer:
    def __init__(self, network: Network, seed: int, advance: Callable[[float], None] = lambda _: None) -> None:
        """`advance` hears of each step, as a share of an epoch."""
        self.network = network
        self.loss: nn.Module = _Loss(network)
        if torchrun.world_size() > 1:
            torchrun.process_group()
            self.loss = DistributedDataParallel(self.loss, broadcast_buffers=False, find_unused_parameters=True)
        self.rng, self.advance = np.random.default_rng(seed), advance
        vectors = [network.table, network.words]
        others = [weight for weight in network.parameters() if all(weight is not other for other in vectors)]
        self.optimiser = torch.optim.Adam([{"params": vectors}, {"params": others}], fused=True)

    def epochs(self, graph: Graph, sampler: Sampler, count: int, decay: bool = False) -> Generator[None, None, None]:
        """Train, pausing after each epoch. With `fading`, the rate falls to nothing on the way."""
        network = self.network
        network.observe(graph)
        batch_sampler = BatchSampler(graph, sampler, network.settings, network.table.device)
        # Drawn now, since how far `ahead` gets before training stops must not change what follows.
        seeds = self.rng.integers(2**31, size=count if batch_sampler.steps else 0).tolist()
        rounds = prefetch(chain.from_iterable(map(batch_sampler.epoch, seeds)))
        for step, batch in enumerate(chain.from_iterable(rounds)):
            self.step(batch, network.settings.rate * (1 - decay * step / (count * batch_sampler.steps)))
            self.advance(1 / batch_sampler.steps)
            if (step + 1) % batch_sampler.steps == 0:
                yield

    def step(self, batch: TrainingBatch, rate: float) -> None:
        self.loss(batch).backward()
        for group, factor in zip(self.optimiser.param_groups, (1, SCALAR_RATE_FACTOR), strict=True):
            group["lr"] = rate * factor
        self.optimiser.step()
        self.optimiser.zero_grad()
