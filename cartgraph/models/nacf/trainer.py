"""The optimisation of `nacf`'s network, an epoch at a time."""

from collections.abc import Generator

import torch

from cartgraph.core.graph import Graph
from cartgraph.core.sampling import Sampler
from cartgraph.models.adam import Adam
from cartgraph.models.nacf.lessons import Course
from cartgraph.models.nacf.network import Network
from cartgraph.models.sampling.neighbourhood import ahead

# The few weights of attention and bias learn this much faster than the vectors.
HASTE = 3


class Trainer:
    def __init__(self, network: Network, seed: int) -> None:
        self.network = network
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
            for lesson in course.lessons(one):
                rate = network.settings.rate * (1 - fading * seen / (count * total))
                lesson.loss(network).backward()
                for haste, optimiser in self.optimisers.items():
                    optimiser.step(rate * haste)
                seen += lesson.blocks[-1].num_dst_nodes() - len(lesson.products)
            if seen % total == 0:
                yield
