"""The customer encoder of `nacf`: attention pooling over a history's product embeddings, aware of their order."""

import math

import torch
from torch import Tensor, nn
from torch.linalg import vecdot
from torch.nn.functional import normalize

from cartgraph.core.vocabulary import EVENT_WEIGHTS
from cartgraph.models.nacf.aggregation import Layer, gather
from cartgraph.models.nacf.settings import NacfSettings

# Ages fall into this many buckets, each about three times as long as the last, from minutes to a year.
AGE_BUCKETS = 12
POSITIONS = 16  # places from the end of a history that have a weight of their own; older ones share the last
TRANSITION_SCALE = 0.3


class EventAttention(nn.Module):
    """Attention over a person's edges, from their kind, count, age and place, and from the products themselves."""

    def __init__(self, half_life: float) -> None:
        super().__init__()
        self.decay = math.log(2) / (2 * half_life)
        self.relation = nn.Parameter(torch.tensor(EVENT_WEIGHTS).log())
        self.repeats = nn.Parameter(torch.full_like(self.relation, 0.3))
        self.recency = nn.Parameter(torch.zeros(AGE_BUCKETS))
        self.position = nn.Parameter(torch.zeros(POSITIONS))
        self.focus = nn.Parameter(torch.zeros_like(self.relation))  # on the products that are typical of the person

    def forward(self, layer: Layer, vectors: Tensor, query: Tensor | None) -> Tensor:
        """Return a weight for each edge. `query`, [people, dimension], adds its dot product with each product."""
        kind = layer.relation // 2
        days = layer.age + layer.segment_max(-layer.age)  # before that person's newest edge
        bucket = ((days * 1440).log1p() / 1.2).long().clamp(max=AGE_BUCKETS - 1)
        logits = gather(self.relation, kind) + gather(self.repeats, kind) * layer.times.log()
        logits = logits + gather(self.recency, bucket) - self.decay * days
        logits = logits + gather(self.position, layer.position.clamp(max=POSITIONS - 1))

        products = gather(vectors, layer.source)  # [edges, dimension]
        with torch.no_grad():
            centroid = normalize(layer.weighted_sum(vectors, layer.softmax(logits)))
            typicality = vecdot(gather(centroid, layer.destination), products)
        if query is not None:
            logits = logits + vecdot(gather(query, layer.destination), products)
        return layer.softmax(logits + 3 * gather(self.focus, kind) * typicality)


class CustomerEncoder(nn.Module):
    """Turns the embeddings of a person's products into the person's. It is the only layer that runs when scoring.

    For next-product prediction the latest product also queries the attention, and a linear transition over it and the
    pooled history lets "A, then B" differ from "B, then A".
    """

    def __init__(self, settings: NacfSettings) -> None:
        super().__init__()
        size, self.sequential = settings.dimension, settings.objective == "next"
        self.attention = EventAttention(settings.half_life) if settings.attention == "att" else None
        if self.sequential:
            self.query = nn.Parameter(torch.zeros(size, size))
            self.transition = nn.Parameter(torch.zeros(2 * size, size))

    def forward(self, layer: Layer, segments: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return a unit vector for each person, and each edge's attention weight.

        `segments` is each person's embedding from their own triples, such as their age group.
        """
        # The embedding of each person's latest product, or the mean of their latest order's.
        latest = layer.weighted_sum(vectors, layer.latest_weights()) if self.sequential else None
        if self.attention is None:
            weights = layer.uniform_weights()
        else:
            weights = self.attention(layer, vectors, None if latest is None else latest @ self.query)
        pooled = layer.weighted_sum(vectors, weights)
        if latest is not None:
            pooled = torch.addmm(pooled, torch.cat([pooled, latest], dim=1), self.transition, alpha=TRANSITION_SCALE)
        return normalize(segments + pooled), weights
