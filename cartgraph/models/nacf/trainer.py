"""The optimisation of `nacf`'s network, an epoch at a time."""

from collections.abc import Generator

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from cartgraph.core import ranks
from cartgraph.core.graph import Graph
from cartgraph.core.sampling import Sampler
from cartgraph.models.adam import Adam
from cartgraph.models.nacf.lessons import Course, Lesson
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
    def __init__(self, network: Network, seed: int) -> None:
        self.network = network
        self.loss: nn.Module = _Loss(network)
        if ranks.count() > 1:
            ranks.joined()
            self.loss = DistributedDataParallel(self.loss, broadcast_buffers=False, find_unused_parameters=True)
        self.generator = torch.Generator().manual_seed(seed)
        vectors = [network.table, network.words]
        others = [weight for weight in network.parameters() if all(weight is not other for other in vectors)]
        self.optimisers = {1: Adam(vectors), HASTE: Adam(others)}

    def epochs(self, graph: Graph, sampler: Sampler, count: int, fading: bool = False) -> Generator[None, None, None]:
        """Train, pausing after each epoch. With `fading`, the rate falls to nothing on the way."""
        network = self.network
        network.observe(graph)
        course = Course(graph, sampler, network.settings, network.table.device)
        seen, total = 0, len(course.customers)
        for one in ahead(one for _ in range(count if total else 0) for one in course.draw(self.generator)):
            for step, lesson in enumerate(course.lessons(one)):
                done = (seen + one.size * step / len(one.steps)) / (count * total)
                self.loss(lesson).backward()
                for haste, optimiser in self.optimisers.items():
                    optimiser.step(network.settings.rate * haste * (1 - fading * done))
            seen += one.size
            if seen % total == 0:
                yield
