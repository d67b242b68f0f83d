"""How both presets go through their customers: thousands at a time, each round's neighbourhood drawn in advance."""

from collections.abc import Iterator

import torch
from torch import Tensor

from cartgraph.core.graph import Graph
from cartgraph.core.model import Training
from cartgraph.core.sampling import Sampler
from cartgraph.models.sampling.memory import MemorySampler

# A round's neighbourhood is the most of the graph's edges that training holds at once.
CUSTOMERS_A_ROUND = 32_768


def sampler_for(graph: Graph, training: Training, device: torch.device) -> Sampler:
    return MemorySampler(graph, device) if training.sampler is None else training.sampler(graph)


def rounds(
    customers: Tensor, generator: torch.Generator, size: int = CUSTOMERS_A_ROUND
) -> Iterator[tuple[Tensor, int]]:
    """One epoch: the customers shuffled into nearly equal rounds, each with the seed for its draw."""
    shuffled = customers[torch.randperm(len(customers), generator=generator).to(customers.device)]
    for some in shuffled.tensor_split(-(-len(customers) // size)):
        yield some, int(torch.randint(2**31, (), generator=generator))
