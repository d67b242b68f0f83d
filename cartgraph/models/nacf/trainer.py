"""The optimisation of `nacf`'s network, an epoch at a time."""

from collections.abc import Callable, Generator
from itertools import chain

import numpy as np
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime import torchrun
from cartgraph.core.sampling import Sampler
from cartgraph.models.adam import Adam
from cartgraph.models.nacf.course import Course
from cartgraph.models.nacf.lessons import Lesson
from cartgraph.models.nacf.network import Network
from cartgraph.models.sampling.neighbourhood import ahead

# The few weights of attention and bias learn this much faster than the vectors.
HASTE = 3


class _Loss(nn.Module):
    """DistributedDataParallel needs every use of a weight to lie inside one `forward`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, lesson: Lesson) -> Tensor:
        return lesson.loss(self.network)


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
        self.optimisers = {1: Adam(vectors), HASTE: Adam(others)}

    def epochs(self, graph: Graph, sampler: Sampler, count: int, fading: bool = False) -> Generator[None, None, None]:
        """Train, pausing after each epoch. With `fading`, the rate falls to nothing on the way."""
        network = self.network
        network.observe(graph)
        course = Course(graph, sampler, network.settings, network.table.device)
        # Drawn now, since how far `ahead` gets before training stops must not change what follows.
        seeds = self.rng.integers(2**31, size=count if course.steps else 0).tolist()
        rounds = ahead(chain.from_iterable(map(course.epoch, seeds)))
        for step, lesson in enumerate(chain.from_iterable(rounds)):
            self.step(lesson, network.settings.rate * (1 - fading * step / (count * course.steps)))
            self.advance(1 / course.steps)
            if (step + 1) % course.steps == 0:
                yield

    def step(self, lesson: Lesson, rate: float) -> None:
        self.loss(lesson).backward()
        for haste, optimiser in self.optimisers.items():
            optimiser.step(rate * haste)
