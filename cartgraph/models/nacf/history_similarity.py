"""How like a candidate is to its person's other products, which is how it steers `nacf`'s attention."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from cartgraph.models.nacf.aggregation import Layer

# How strongly a candidate draws the attention to the products that are like it.
SHARPNESS = 10
# People are padded to one size, in groups that take about so many numbers: on a CPU, what its cache holds.
NUMBERS = {"cpu": 2**20, "cuda": 2**28}
# A group's sizes differ by at most this factor. A GPU loses less to padding than to many groups.
SPREAD = {"cpu": 1.5, "cuda": 8}


class HistorySimilarity(NamedTuple):
    """The cosine between each candidate and its person's other products, summed up in four ways."""

    mean: Tensor  # by the person's own attention
    latest: Tensor  # the mean over their newest events
    attended: Tensor  # when the candidate steers the attention too: a soft maximum, never below the mean
    nearest: Tensor


def history_similarity(
    layer: Layer, weights: Tensor, vectors: Tensor, asked: np.ndarray, product: Tensor
) -> HistorySimilarity:
    """Person `i`'s candidates are the next `asked[i]` of `product`."""
    newest = (layer.age == -layer.largest(-layer.age)).float()
    attention = torch.stack([weights, newest / layer.total(newest)[layer.destination]], dim=1)
    sizes = np.stack([np.diff(layer.starts.cpu().numpy(), append=len(weights)), asked])
    starts = sizes.cumsum(axis=1) - sizes
    found = vectors.new_zeros(len(product) + 1, 4)  # padding writes to the last row
    for people in _groups(sizes, vectors):
        (edges, is_edge), (pairs, is_pair) = (_padded(starts[i, people], sizes[i, people], vectors) for i in (0, 1))
        own, candidates = layer.source[edges], product[pairs]
        cosines = embedding(own, vectors) @ embedding(candidates, vectors).mT
        cosines.masked_fill_(own[:, :, None] == candidates[:, None], 0)
        theirs = (attention[edges] * is_edge[:, :, None]).mT
        means, nearest = theirs @ cosines, cosines.amax(1, keepdim=True)
        attended = (theirs[:, :1] @ cosines.mul_(SHARPNESS).exp_()).log_() / SHARPNESS
        found[pairs.where(is_pair, len(product))] = torch.cat([means, attended, nearest], dim=1).mT
    return HistorySimilarity(*found[:-1].T)


def _groups(sizes: np.ndarray, vectors: Tensor) -> Iterator[np.ndarray]:
    """People with about as many edges as each other, and as many candidates. Those with none of either are left out."""
    people, device = np.flatnonzero(sizes.all(axis=0)), vectors.device.type
    band = [2**16, 1] @ (np.log(sizes[:, people]) // np.log(SPREAD[device]))
    for one in np.unique(band):
        alike = people[band == one]
        edges, candidates = sizes[:, alike].max(axis=1)
        most = max(NUMBERS[device] // ((edges + candidates) * vectors.shape[1] + edges * candidates), 1)
        yield from np.split(alike, range(most, len(alike), most))


def _padded(starts: np.ndarray, sizes: np.ndarray, like: Tensor) -> tuple[Tensor, Tensor]:
    """Each run's positions as a row, filled up with its last; and which of them are no filling."""
    first, size = torch.as_tensor(np.stack([starts, sizes])[:, :, None], device=like.device)
    place = torch.arange(sizes.max(), device=like.device)
    return first + place.minimum(size - 1), place < size
