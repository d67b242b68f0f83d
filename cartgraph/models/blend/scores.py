"""What one input thinks of one batch of people. None scores more of the catalogue than its head.

A candidate is one number: its person's row times the number of products, plus its product's row.
"""

from typing import Any, Protocol

import numpy as np
import torch
from scipy.sparse import csr_array

from cartgraph.core.data.array_ops import find_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.models.base import Recommender
from cartgraph.models.baselines.ease import Ease
from cartgraph.models.blend.signals import ContentBased
from cartgraph.models.nacf.model import Nacf
from cartgraph.models.nearest import largest, rows_of
from cartgraph.models.selection import Mask, grouped_top_k
from cartgraph.models.sparse import SparseRecommender

# A sparse input sees only a person's latest events, and its score counts as 0 below their best so many products.
LATEST_EVENTS, SPARSE_DEPTH = 300, 1500

Measures = dict[str, np.ndarray]


class GeneratorScores(Protocol):
    def offers(self, count: int, mask: Mask, pool: np.ndarray | None) -> np.ndarray:
        """Each person's best candidates that are not barred. A `shelf` of products is searched instead of the head."""
        ...

    def measures(self, person: np.ndarray, product: np.ndarray) -> Measures:
        """Each pair's score, and where that stands among the products that the person has not touched."""
        ...


def score_batch(model: Recommender[Any], batch: Histories, touched: Mask, head: np.ndarray) -> GeneratorScores:
    match model:
        case SparseRecommender():
            latest = batch.starts[batch.events.person + 1] - np.arange(len(batch.events)) <= LATEST_EVENTS
            return _Sparse(
                model.sparse_scores(batch if latest.all() else batch.where(latest)), touched, model.popularity
            )
        case Ease():
            return _Dense(model.covered, model.covered_scores(batch), touched)
        case ContentBased():
            return _Alike(model, batch, touched, head)
        case Nacf():
            return _Nacf(model, batch, touched, head)
    raise TypeError(f"{model.name} cannot be an input of the blend.")


def top_candidates(cells: torch.Tensor, products: np.ndarray, count: int, mask: Mask) -> np.ndarray:
    """The best candidates by scores that have a column for each of `products`, and are overwritten."""
    values, columns = grouped_top_k(mask.within(products).apply(cells), count)
    person, place = np.nonzero(values.numpy() > -np.inf)
    return person * len(mask.excluded_products) + products[columns.numpy()[person, place]]


class _Sparse:
    def __init__(self, scores: csr_array, touched: Mask, popularity: np.ndarray) -> None:
        # Many of these scores are equal, and the more popular product is then the better guess.
        scores.data *= (1 + 1e-3 * popularity).astype(np.float32)[scores.indices]
        self.scores = scores = largest(scores, SPARSE_DEPTH)
        self.untouched = _without(scores, touched)
        self.best, some = np.zeros(scores.shape[0], np.float32), np.diff(self.untouched.indptr) > 0
        self.best[some] = np.maximum.reduceat(self.untouched.data, self.untouched.indptr[:-1][some])
        self.touched = len(touched.person)  # what is barred includes these, so as many pairs are the same ones

    def offers(self, count: int, mask: Mask, pool: np.ndarray | None) -> np.ndarray:
        allowed = self.untouched if len(mask.person) == self.touched else _without(self.scores, mask)
        if mask.excluded_products.any():
            allowed = csr_array(
                (allowed.data * ~mask.excluded_products[allowed.indices], allowed.indices, allowed.indptr),
                allowed.shape,
            )
        return _keys(largest(allowed, count))

    def measures(self, person: np.ndarray, product: np.ndarray) -> Measures:
        found = self.scores * _ones(person, product, self.scores.shape)
        found.sort_indices()
        score = np.append(found.data, np.float32(0))[find_sorted(_keys(found), person * found.shape[1] + product)]
        return _measured(score, 0, self.best[person])


class _Dense:
    def __init__(self, products: np.ndarray, cells: np.ndarray | torch.Tensor, touched: Mask) -> None:
        """`cells` has a column for each of `products`."""
        self.products, self.cells = products, torch.as_tensor(cells).cpu()
        self.column = np.full(len(touched.excluded_products), -1, np.int32)
        self.column[products] = np.arange(len(products))
        own = touched.within(products)
        kept, people = self.cells[own.person, own.product], len(self.cells)
        others = len(products) - np.bincount(own.person, minlength=people)
        total = self.cells.sum(1).numpy() - np.bincount(own.person, kept.numpy(), people)
        self.mean = (total / np.maximum(others, 1)).astype(np.float32)
        self.spread = np.maximum(own.apply(self.cells).amax(1).numpy() - self.mean, 0)
        self.cells[own.person, own.product] = kept

    def scores_over(self, pool: np.ndarray) -> torch.Tensor | None:
        return None

    def elsewhere(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """The scores of pairs that have no cell."""
        return np.zeros(len(person))

    def offers(self, count: int, mask: Mask, pool: np.ndarray | None) -> np.ndarray:
        if pool is not None and (cells := self.scores_over(pool)) is not None:
            return top_candidates(cells, pool, count, mask)
        return top_candidates(self.cells.clone(), self.products, count, mask)

    def measures(self, person: np.ndarray, product: np.ndarray) -> Measures:
        column = self.column[product]
        score, outside = self.cells.numpy()[person, column], np.flatnonzero(column < 0)
        if len(outside):
            score[outside] = self.elsewhere(person[outside], product[outside])
        return _measured(score, self.mean[person], self.spread[person])


class _Alike(_Dense):
    def __init__(self, model: ContentBased, batch: Histories, touched: Mask, head: np.ndarray) -> None:
        self.model, self.customer_embeddings = model, model.customer_embeddings(batch)
        super().__init__(head, self.scores_over(head), touched)

    def scores_over(self, pool: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(self.model.scores_over(self.customer_embeddings, pool))

    def elsewhere(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        return self.model.scores_at(self.customer_embeddings, person, product)


class _Nacf(_Dense):
    def __init__(self, model: Nacf, batch: Histories, touched: Mask, head: np.ndarray) -> None:
        self.model, self.batch, self.customer_embeddings = model, batch, model.customer_embeddings(batch)
        super().__init__(head, self.scores_over(head), touched)
        self.total = self.cells.logsumexp(1).numpy()

    def scores_over(self, pool: np.ndarray) -> torch.Tensor:
        return self.model.scores_over(
            self.customer_embeddings, slice(None) if len(pool) == len(self.batch.products) else pool
        ).cpu()

    def elsewhere(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        return self.model.scores_at(self.customer_embeddings, person, product)

    def measures(self, person: np.ndarray, product: np.ndarray) -> Measures:
        found = super().measures(person, product)
        found["log chance"] = found["score"] - self.total[person]
        like = self.model.history_similarity(self.batch, np.bincount(person, minlength=len(self.batch)), product)
        return found | {name: values.cpu().numpy() for name, values in like._asdict().items()}


def _measured(score: np.ndarray, mean: np.ndarray | float, spread: np.ndarray) -> Measures:
    # An input with nothing to say of the untouched products has no spread, and its ratio no bound of its own.
    beside = ((score - mean) / np.maximum(spread, 1e-6)).clip(-3, 20)
    return {"score": score, "beside the best": beside, "best": spread}


def _keys(matrix: csr_array) -> np.ndarray:
    return rows_of(matrix).astype(np.int64) * matrix.shape[1] + matrix.indices


def _ones(person: np.ndarray, product: np.ndarray, shape: tuple[int, int]) -> csr_array:
    ones = csr_array((np.ones(len(person), np.float32), (person.astype(np.int32), product.astype(np.int32))), shape)
    ones.data[:] = 1
    return ones


def _without(scores: csr_array, mask: Mask) -> csr_array:
    return scores - scores * _ones(mask.person, mask.product, scores.shape)
