"""The attention of `nacf`: over a customer's events, and over a node's triples."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cartgraph.core.vocabulary import EVENT_WEIGHTS
from cartgraph.models.nacf.aggregation import Layer, pick

# Ages fall into this many steps, each about three times as long as the last, from minutes to a year.
AGE_STEPS = 12


class EventAttention(nn.Module):
    """Weighs a person's edges by relation, count, age beside that person's newest, and how typical of them they are."""

    def __init__(self, half_life: float) -> None:
        super().__init__()
        self.fading = math.log(2) / (2 * half_life)
        self.relation = nn.Parameter(torch.tensor(EVENT_WEIGHTS).log())
        self.repeats = nn.Parameter(torch.full_like(self.relation, 0.3))
        self.recency = nn.Parameter(torch.zeros(AGE_STEPS))
        self.focus = nn.Parameter(torch.zeros_like(self.relation))

    def forward(self, layer: Layer, vectors: Tensor) -> Tensor:
        kind = layer.relation // 2
        days = layer.age + layer.largest(-layer.age)
        step = ((days * 1440).log1p() / 1.2).long().clamp(max=AGE_STEPS - 1)
        logits = pick(self.relation, kind) + pick(self.repeats, kind) * layer.times.log()
        logits = logits + pick(self.recency, step) - self.fading * days
        with torch.no_grad():
            taste = normalize(layer.mix(vectors, layer.softmax(logits)))
            typical = torch.linalg.vecdot(pick(taste, layer.destination), pick(vectors, layer.source))
        return layer.softmax(logits + 3 * pick(self.focus, kind) * typical)


class FactAttention(nn.Module):
    """Weighs a node's triples by their relation and direction, and by how rare the neighbour is."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.relation = nn.Parameter(torch.zeros(2 * relations))
        self.rarity = nn.Parameter(torch.ones(2 * relations))

    def forward(self, layer: Layer, rarity: Tensor) -> Tensor:
        """`rarity` has one entry a source node."""
        by_rarity = pick(self.rarity, layer.relation) * rarity[layer.source]
        return layer.softmax(pick(self.relation, layer.relation) + by_rarity)
