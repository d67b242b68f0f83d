"""Reranker features: the cosine similarity between a candidate and the products in a person's history."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from cartgraph.models.nacf.aggregation import Layer

SHARPNESS = 10  # the inverse temperature of the soft maximum
# People are padded to one size in buckets of about so many numbers, which a CPU's cache holds.
BUCKET_NUMBERS = 2**20
BUCKET_SPREAD = 1.5  # the sizes within a bucket differ by at most this factor
POOLINGS = ("mean similarity", "similarity to the latest", "soft maximum similarity", "maximum similarity")


def history_similarity(layer: Layer, vectors: Tensor, weights: Tensor, counts: np.ndarray, product: Tensor) -> Tensor:
    """Summarise each candidate's cosine similarities to the other products in its person's history.

    Returns a [POOLINGS, candidates] tensor, with a row for each way of summarising them. `layer` holds the histories as
    edges, `weights` the attention over those edges, and `vectors` the products' embeddings. `product` lists the
    candidates person by person, and `counts` says how many each person has.
    """
    edge_weights = torch.stack([weights, layer.latest_weights()], dim=1)  # [edges, 2]
    sizes = np.stack([np.diff(layer.starts.numpy(), append=len(weights)), counts])  # [2, people]: edges, candidates
    starts = sizes.cumsum(axis=1) - sizes
    pooled = vectors.new_zeros(len(product) + 1, len(POOLINGS))  # padding writes to the last row
    for people in _buckets(sizes, vectors.shape[1]):
        (edges, is_edge), (pairs, is_pair) = (_padded(starts[i, people], sizes[i, people]) for i in (0, 1))
        own, candidates = layer.source[edges], product[pairs]
        cosines = embedding(own, vectors) @ embedding(candidates, vectors).mT  # [people, edges, candidates]
        cosines.masked_fill_(own[:, :, None] == candidates[:, None], 0)
        padded_weights = (edge_weights[edges] * is_edge[:, :, None]).mT  # [people, 2, edges]
        means, maximum = padded_weights @ cosines, cosines.amax(1, keepdim=True)
        soft_maximum = (padded_weights[:, :1] @ cosines.mul_(SHARPNESS).exp_()).log_() / SHARPNESS
        pooled[pairs.where(is_pair, len(product))] = torch.cat([means, soft_maximum, maximum], dim=1).mT
    return pooled[:-1].T


def _buckets(sizes: np.ndarray, dimension: int) -> Iterator[np.ndarray]:
    """Yield the rows of groups of people with similar sizes, so that a group's tensors need little padding.

    `sizes` is [2, people]: each person's number of history edges, and of candidates. People with no edge or no
    candidate are left out. `dimension` is the embeddings' size, which limits how many people fit in a group.
    """
    people = np.flatnonzero(sizes.all(axis=0))
    size_class = [2**16, 1] @ (np.log(sizes[:, people]) // np.log(BUCKET_SPREAD))
    for one in np.unique(size_class):
        alike = people[size_class == one]
        edges, candidates = sizes[:, alike].max(axis=1)
        per_bucket = max(BUCKET_NUMBERS // ((edges + candidates) * dimension + edges * candidates), 1)
        yield from np.split(alike, range(per_bucket, len(alike), per_bucket))


def _padded(starts: np.ndarray, sizes: np.ndarray) -> tuple[Tensor, Tensor]:
    """Return a matrix with the indices of each range as a row, and a mask of the cells that are not padding.

    A short range is padded by repeating its last index.
    """
    first, size = torch.as_tensor(np.stack([starts, sizes])[:, :, None])
    place = torch.arange(sizes.max())
    return first + place.minimum(size - 1), place < size
