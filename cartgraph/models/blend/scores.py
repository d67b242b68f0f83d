"""One candidate generator's scores for one batch of people: its top candidates, and its features of any pair.

A candidate is one integer key: its person's row times the number of products, plus its product's row.
"""

from typing import Any, Protocol

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from cartgraph.core.data.array_ops import find_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.models.base import Recommender
from cartgraph.models.baselines.ease import Ease
from cartgraph.models.blend.generator_models import ContentBased
from cartgraph.models.blend.history_similarity import POOLINGS, history_similarity
from cartgraph.models.nacf.model import Nacf
from cartgraph.models.nearest import largest, rows_of
from cartgraph.models.selection import Mask
from cartgraph.models.sparse import SparseRecommender

# A sparse generator sees only a person's latest events, and its scores count as 0 below their best so many products.
LATEST_EVENTS, SPARSE_DEPTH = 300, 1500


class GeneratorScores(Protocol):
    """The scores of one generator for one batch."""

    def top_candidates(self, count: int, mask: Mask, pool: np.ndarray | None) -> np.ndarray:
        """Return the keys of each person's best candidates. A `pool` of products is searched instead of the head."""
        ...

    def features(self, person: np.ndarray, product: np.ndarray) -> dict[str, np.ndarray]:
        """Return each pair's score, and how it compares with those of the products that the person has not touched."""
        ...


def score_batch(model: Recommender[Any], batch: Histories, touched: Mask, head: np.ndarray) -> GeneratorScores:
    """Score a batch of people with one generator, and return the scores in the form that suits it.

    `touched` masks each person's own products. A dense generator scores only the popular products in `head`.
    """
    match model:
        case SparseRecommender():
            is_latest = batch.starts[batch.events.person + 1] - np.arange(len(batch.events)) <= LATEST_EVENTS
            scores = model.sparse_scores(batch if is_latest.all() else batch.where(is_latest))
            return _SparseScores(scores, touched, model.popularity)
        case Ease():
            return _DenseScores(model.covered, torch.as_tensor(model.covered_scores(batch)), touched)
        case ContentBased():
            return _ContentScores(model, batch, touched, head)
        case Nacf():
            return _NacfScores(model, batch, touched, head)
    raise TypeError(f"{model.name} cannot generate candidates for the blend.")


def top_keys(scores: Tensor, products: np.ndarray, count: int, mask: Mask) -> np.ndarray:
    """Return the keys of the best allowed candidates. `scores`, [people, products], is overwritten."""
    values, columns = mask.within(products).apply(scores).topk(min(count, len(products)))
    person, place = np.nonzero(values.numpy() > -np.inf)
    return person * len(mask.excluded_products) + products[columns.numpy()[person, place]]


class _SparseScores:
    """The `GeneratorScores` of a sparse generator, held as a sparse [people, products] matrix."""

    def __init__(self, scores: csr_array, touched: Mask, popularity: np.ndarray) -> None:
        # Many of these scores are equal, and the more popular product is then the better guess.
        scores.data *= (1 + 1e-3 * popularity).astype(np.float32)[scores.indices]
        self.scores = scores = largest(scores, SPARSE_DEPTH)
        scores.sort_indices()
        self.person = rows_of(scores).astype(np.int64)  # of each stored score
        self.keys = self.person * scores.shape[1] + scores.indices
        self.best = np.zeros(scores.shape[0], np.float32)  # of each person's untouched products
        np.maximum.at(self.best, self.person, self._masked(touched).data)

    def _masked(self, mask: Mask) -> csr_array:
        """Return the scores, with zero for the masked pairs."""
        scores = self.scores
        data = scores.data * ~mask.excluded_products[scores.indices]
        excluded = find_sorted(self.keys, mask.person * scores.shape[1] + mask.product)
        data[excluded[excluded >= 0]] = 0
        return csr_array((data, scores.indices, scores.indptr), scores.shape)

    def top_candidates(self, count: int, mask: Mask, pool: np.ndarray | None) -> np.ndarray:
        """Return the keys of each person's `count` best allowed products. `pool` is not needed here."""
        top = largest(self._masked(mask), count)
        return rows_of(top).astype(np.int64) * top.shape[1] + top.indices

    def features(self, person: np.ndarray, product: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `_score_features` of these pairs. A pair with no stored score has 0."""
        found = find_sorted(self.keys, person * self.scores.shape[1] + product)
        return _score_features(np.append(self.scores.data, np.float32(0))[found], 0, self.best[person])


class _DenseScores:
    """The `GeneratorScores` of a dense generator, held as a [people, products] matrix for some of the products."""

    def __init__(self, products: np.ndarray, scores: Tensor, touched: Mask) -> None:
        self.products, self.scores = products, scores
        self.column = np.full(len(touched.excluded_products), -1, np.int32)  # of each product, if it has one
        self.column[products] = np.arange(len(products))
        # The mean and the maximum are over each person's untouched products.
        own = touched.within(products)
        own_scores, people = scores[own.person, own.product], len(scores)
        untouched = len(products) - np.bincount(own.person, minlength=people)
        total = scores.sum(1).numpy() - np.bincount(own.person, own_scores.numpy(), people)
        self.mean = (total / np.maximum(untouched, 1)).astype(np.float32)
        self.best_above_mean = np.maximum(own.apply(scores).amax(1).numpy() - self.mean, 0)
        scores[own.person, own.product] = own_scores

    def score_products(self, products: np.ndarray) -> Tensor | None:
        """Score these sorted products for every person, and return a [people, products] matrix.

        Returns None if the generator cannot score products beyond those that it has scored already.
        """
        return None

    def score_pairs(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return the scores of person-product pairs whose products are not in the stored score matrix."""
        return np.zeros(len(person))

    def top_candidates(self, count: int, mask: Mask, pool: np.ndarray | None) -> np.ndarray:
        """Return the keys of each person's `count` best allowed products, from `pool` if it can be scored."""
        if pool is not None and (scores := self.score_products(pool)) is not None:
            return top_keys(scores, pool, count, mask)
        return top_keys(self.scores.clone(), self.products, count, mask)

    def features(self, person: np.ndarray, product: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `_score_features` of these pairs. Products outside the stored matrix are scored on demand."""
        column = self.column[product]
        score, outside = self.scores.numpy()[person, column], np.flatnonzero(column < 0)
        if len(outside):
            score[outside] = self.score_pairs(person[outside], product[outside])
        return _score_features(score, self.mean[person], self.best_above_mean[person])


class _ContentScores(_DenseScores):
    """The cosines between people's attribute profiles and products' attributes."""

    def __init__(self, model: ContentBased, batch: Histories, touched: Mask, head: np.ndarray) -> None:
        self.attributes, self.profiles = model.attributes, model.profiles(batch)
        super().__init__(head, self.score_products(head), touched)

    def score_products(self, products: np.ndarray) -> Tensor:
        """Return the cosines with these sorted products, as [people, products]."""
        return torch.from_numpy(_rows(self.attributes, products) @ self.profiles).T.contiguous()

    def score_pairs(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return the cosine of each pair of a person and a product."""
        entries = self.attributes[product].tocoo()
        return np.bincount(entries.row, entries.data * self.profiles[entries.col, person[entries.row]], len(product))


class _NacfScores(_DenseScores):
    """NACF's logits. Its features add their log-softmax, and the candidate's similarity to the history."""

    def __init__(self, model: Nacf, batch: Histories, touched: Mask, head: np.ndarray) -> None:
        self.vectors, self.bias = torch.from_numpy(model.vectors), torch.from_numpy(model.bias)
        self.layer = model.first_hop(batch)
        embeddings, self.attention = model.encode(batch.people, self.layer)
        self.queries = embeddings / model.settings.temperature
        super().__init__(head, self.score_products(head), touched)
        self.log_partition = self.scores.logsumexp(1).numpy()

    def score_products(self, products: np.ndarray) -> Tensor:
        """Return the logits of these sorted products, as [people, products]."""
        return torch.addmm(_rows(self.bias, products), self.queries, _rows(self.vectors, products).T)

    def score_pairs(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return the logit of each pair of a person and a product."""
        return (torch.linalg.vecdot(self.queries[person], self.vectors[product]) + self.bias[product]).numpy()

    def features(self, person: np.ndarray, product: np.ndarray) -> dict[str, np.ndarray]:
        """Return the score features, with each pair's log probability and its similarities to the history."""
        features = super().features(person, product)
        features["log probability"] = features["score"] - self.log_partition[person]
        counts = np.bincount(person, minlength=len(self.queries))
        pooled = history_similarity(self.layer, self.vectors, self.attention, counts, torch.from_numpy(product))
        return features | dict(zip(POOLINGS, pooled.numpy(), strict=True))


def _rows(table: Any, products: np.ndarray) -> Any:
    """Return these distinct, sorted products' rows, without a copy when they are all the rows."""
    return table if len(products) == table.shape[0] else table[products]


def _score_features(score: np.ndarray, mean: np.ndarray | float, best_above_mean: np.ndarray) -> dict[str, np.ndarray]:
    """Return three features by name: "score", "relative score" and "best".

    The relative score is 0 at the person's mean and 1 at their best untouched product. "best" is how far that best is
    above the mean.
    """
    # `best_above_mean` is 0 if a generator scores all untouched products alike, hence the bounds.
    relative = ((score - mean) / np.maximum(best_above_mean, 1e-6)).clip(-3, 20)
    return {"score": score, "relative score": relative, "best": best_above_mean}
