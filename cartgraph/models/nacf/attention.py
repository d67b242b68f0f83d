"""The attention of `nacf`: over a customer's events, over a node's triples, and as a candidate steers it."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from cartgraph.core.vocabulary import EVENT_WEIGHTS
from cartgraph.models.nacf.aggregation import Layer, pick

# Ages fall into this many steps, each about three times as long as the last, from minutes to a year.
AGE_STEPS = 12
# How strongly a candidate draws the attention to the products that are like it.
SHARPNESS = 10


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
            typical = torch.linalg.vecdot(taste[layer.destination], vectors[layer.source])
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


class Likeness(NamedTuple):
    """The cosine between each candidate and its person's other products, summed up in four ways."""

    mean: np.ndarray  # by the person's own attention
    latest: np.ndarray  # the mean over their newest events
    attended: np.ndarray  # when the candidate steers the attention too: a soft maximum, never below the mean
    nearest: np.ndarray


def likeness(layer: Layer, weights: Tensor, vectors: np.ndarray, person: np.ndarray, product: np.ndarray) -> Likeness:
    """One small matrix product for each person, which beats padding very unequal histories. `person` is sorted."""
    newest = (layer.age == -layer.largest(-layer.age)).float()
    attention = torch.stack([weights, newest / layer.total(newest)[layer.destination]]).cpu().numpy()
    sources = layer.source.cpu().numpy()
    edges = np.append(layer.starts.cpu().numpy(), len(sources))
    candidates = np.searchsorted(person, np.arange(len(edges)))
    found = np.zeros((4, len(person)), np.float32)
    for i in np.flatnonzero((np.diff(edges) > 0) & (np.diff(candidates) > 0)).tolist():
        own, asked = slice(edges[i], edges[i + 1]), slice(candidates[i], candidates[i + 1])
        cosines = vectors.take(sources[own], axis=0) @ vectors.take(product[asked], axis=0).T
        cosines *= sources[own, None] != product[asked]
        found[:2, asked], found[3, asked] = attention[:, own] @ cosines, cosines.max(axis=0)
        found[2, asked] = np.log(attention[0, own] @ np.exp(SHARPNESS * cosines)) / SHARPNESS
    return Likeness(*found)
