"""How both presets come by their customers and those customers' neighbours."""

import torch
from torch import Tensor

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.sampling import Sampler
from cartgraph.models.sampling.memory import MemorySampler
from cartgraph.models.sampling.table import Remembering


def sampler_for(graph: Graph, training: FitOptions, device: torch.device) -> Sampler:
    if training.sampler is None:
        return MemorySampler(graph, device)
    return Remembering(training.sampler(graph), graph.nodes)


def shuffled(customers: Tensor, generator: torch.Generator) -> Tensor:
    return customers[torch.randperm(len(customers), generator=generator, device=generator.device)]
