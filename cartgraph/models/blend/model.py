"""The `blend` model: training its two stages on the shop's own past, and ranking with them."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cartgraph.core.data.array_ops import find_sorted, rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import NO_FILTER, AttentionWeight, CandidateFilter, FitOptions
from cartgraph.core.runtime.progress import log, progress, spin_until_first
from cartgraph.core.vocabulary import NEVER, PURCHASE
from cartgraph.models.base import Recommender, as_shares
from cartgraph.models.blend.candidates import CandidateSet
from cartgraph.models.blend.features import Features, TrainingSet
from cartgraph.models.blend.generators import CandidateGenerators
from cartgraph.models.blend.history_features import positions
from cartgraph.models.blend.queries import QuerySet, RequestKind, folds, hidden_pair_queries, temporal_queries
from cartgraph.models.blend.reranker import Rerankers
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.selection import Mask, top_k

CALIBRATION_PEOPLE = 600
NEGATIVES_KEPT = 0.4  # most candidates are negatives, and the reranker learns as much from a share of them


class Blend(Recommender[BlendSettings]):
    """A two-stage recommender: NACF and a few simple models generate candidates, and a learned reranker orders them.

    The reranker learns from temporal folds. The generators are fitted as of the start of a window, and their
    candidates are labelled with what happened in it. At the end the generators are fitted on everything.
    """

    name = "blend"
    Settings = BlendSettings
    samples = True
    bytes_an_event = 900
    stored = ("customers",)

    def fit(self, graph: Graph, options: FitOptions) -> None:
        """Fit the generators and the rerankers, and calibrate if the options ask for it."""
        # The last fold has held-out pairs anyway, so calibration needs no fit of its own.
        self._fit_on(graph, options)

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Build the rerankers' training data fold by fold, and then fit the generators on the whole graph."""
        self._rng = np.random.default_rng(options.seed)
        self.training_sets: dict[RequestKind, list[TrainingSet]] = defaultdict(list)
        queries: list[QuerySet] = []
        earlier = None
        parts = spin_until_first("Splitting the log", folds(graph, self.settings, self._rng))
        for number, (past, queries) in enumerate(parts, 1):
            log.info("Building the reranker's training data: fold %d, sampled in memory", number)
            # A window warm-starts from the one before. A fold of hidden pairs cannot, for that one has seen them.
            self._fit_generators(past, replace(options, sampler=None), earlier if past.hidden is graph.hidden else None)
            self._add_training_data(queries)
            earlier = self.generators
        self._finish(graph, options, queries, earlier)

    def refit(self, graph: Graph, options: FitOptions) -> None:
        """Refit on the whole graph after a backtest, using its held-out events as one more fold for the rerankers.

        That fold's generators are fitted already.
        """
        if self._graph.hidden is None:
            queries = temporal_queries(self._graph, graph, NEVER, self._rng)
        else:
            queries = hidden_pair_queries(self._graph, graph, self._rng)
        self._add_training_data(queries)
        self._finish(graph, options, queries, self.generators)

    def update(self, graph: Graph, options: FitOptions) -> None:
        """Update the generators on the grown graph. The rerankers are kept, since their features mean the same."""
        self._fit_generators(graph, options, self.generators, updating=True)

    def _finish(
        self, graph: Graph, options: FitOptions, last_fold: list[QuerySet], earlier: CandidateGenerators | None
    ) -> None:
        """Set up the rerankers, calibrate on the last fold, and fit the generators on the whole graph."""
        self.rerankers = Rerankers(self.training_sets, options.seed)
        if options.calibrate and last_fold:
            targets = max(last_fold[0].targets.values(), key=lambda histories: len(histories.events))
            people = Ids(self._rng.permutation(targets.people.values)[:CALIBRATION_PEOPLE])
            self.calibrate(last_fold[0].histories, targets.of(people).pairs(), options.seed)
        where = "in Cypher" if options.sampler else "in memory"
        log.info("Fitting the candidate generators on %s events, sampled %s", f"{len(graph.events):,}", where)
        self._fit_generators(graph, options, earlier)

    def _fit_generators(
        self, graph: Graph, options: FitOptions, earlier: CandidateGenerators | None, updating: bool = False
    ) -> None:
        """Fit the candidate generators on this graph, warm-starting from `earlier` if it is given."""
        self._graph, self.products, self.customers, self.now = graph, graph.products, graph.customers, graph.now
        self.generators = CandidateGenerators.fit(graph, self.settings, options, earlier, updating)

    def _add_training_data(self, query_sets: list[QuerySet]) -> None:
        """Generate and label these queries' candidates with the present generators."""
        with progress("Labelling candidates", sum(len(queries.histories) for queries in query_sets)) as advance:
            for queries in query_sets:
                for batch, mask in self._masked_batches(queries.histories, CandidateFilter(queries.products)):
                    for kind, labelled in self._labelled(queries, CandidateSet(self.generators, batch), mask):
                        self.training_sets[kind].append(labelled)
                    advance(len(batch))

    def _labelled(
        self, queries: QuerySet, candidates: CandidateSet, mask: Mask
    ) -> Iterator[tuple[RequestKind, TrainingSet]]:
        """Yield one batch's training set for each kind of request: its targets, and a sample of its negatives."""
        people, (person, product) = candidates.batch.people, candidates.candidates(mask, 1)
        is_untouched = candidates.history.rows(person, product) < 0
        is_sampled = self._rng.random(len(person)) < NEGATIVES_KEPT
        labels = {}
        for kind, targets in queries.targets.items():
            relevance = graded_relevance(targets.of(people).reindex(self.products), person, product)
            if not kind.is_visitor:  # a customer's list is used for weeks, so all targets count equally
                relevance = np.sign(relevance)
            # A query with no target among its candidates gives no training signal.
            has_target = np.bincount(person, relevance, len(people))[person] > 0
            labels[kind] = relevance, has_target & ((relevance > 0) | is_sampled) & (is_untouched | (not kind.new_only))
        is_needed = np.any([is_kept for _, is_kept in labels.values()], axis=0)
        features = candidates.features(person[is_needed], product[is_needed])
        for kind, (relevance, is_kept) in labels.items():
            if is_kept.any():
                sizes = np.unique_counts(person[is_kept]).counts
                yield kind, TrainingSet(features[is_kept[is_needed]], relevance[is_kept], sizes)

    @property
    def _width(self) -> int:
        """How many products the dense generators score for every person, which sets the batch size."""
        return len(self.generators.head)

    def _top_of_batch(self, batch: Histories, mask: Mask, n: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Generate and rerank one batch's candidates, and return the top scores and products, [people, n] each."""
        candidates = CandidateSet(self.generators, batch)
        person, product = candidates.candidates(mask, n)
        reranked = self._rerank(candidates.features(person, product), self._request_kinds(candidates, mask)[person])
        # Lay the candidates out as [people, most candidates], to take the top of each row.
        place = rank_in_group(person)
        shape = (len(batch), max(place.max(initial=0) + 1, n))
        scores, products = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int64)
        scores[person, place], products[person, place] = reranked, product
        values, chosen = top_k(torch.from_numpy(scores), n)
        return values, torch.from_numpy(products).gather(1, chosen)

    def _request_kinds(self, candidates: CandidateSet, mask: Mask | None = None) -> np.ndarray:
        """Return each person's `RequestKind`, which selects their reranker.

        A visitor is someone who is not a known customer and has bought nothing. The mask shows whether a person's own
        products, or any sold ones, may be listed.
        """
        batch, history = candidates.batch, candidates.history
        has_bought = np.bincount(batch.events.person, batch.events.kind == PURCHASE, len(batch)) > 0
        is_customer = has_bought | (self.customers.rows_of(batch.people) >= 0)
        with_own = np.where(is_customer, RequestKind.CUSTOMER, RequestKind.VISITOR)
        if mask is None:
            return with_own
        if mask.excluded_products[self.generators.is_sold].all():
            return np.full(len(batch), RequestKind.UNSOLD)
        own_allowed = np.bincount(history.person, mask.allows(history.person, history.product), len(batch)) > 0
        return np.where(own_allowed, with_own, np.where(is_customer, RequestKind.CUSTOMER_NEW, RequestKind.VISITOR_NEW))

    def _rerank(self, features: Features, kinds: np.ndarray) -> np.ndarray:
        """Score each candidate with the reranker of its kind of request."""
        scores, present = np.empty(len(kinds), np.float32), np.flatnonzero(np.bincount(kinds))
        for kind in present.tolist():
            rows = kinds == kind if len(present) > 1 else slice(None)
            scores[rows] = self.rerankers.for_kind(RequestKind(kind)).scores(features[rows])
        return scores

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Rerank the pairs. A product that the model never saw, row -1, scores as the least popular one does."""
        candidates = CandidateSet(self.generators, batch)
        product = np.where(product < 0, self.generators.product_features["audience"].argmin(), product)
        return self._rerank(candidates.features(person, product), self._request_kinds(candidates)[person])

    def scores(self, histories: Histories) -> np.ndarray:
        """Return the reranker's score for every person and product. `top` reranks only the candidates instead."""
        shape = (len(histories), len(self.products))
        return self._pair_scores(histories, *np.indices(shape).reshape(2, -1)).reshape(shape)

    def product_vectors(self) -> np.ndarray:
        """Return the product embeddings of the blend's NACF."""
        return self.generators.nacf.product_vectors()

    def for_history(self, history: Histories, allowed: CandidateFilter = NO_FILTER) -> "Blend":
        """Return a view of this blend that scores with the reranker of this person's request."""
        [(batch, mask)] = self._masked_batches(history, allowed)
        [kind] = self._request_kinds(CandidateSet(self.generators, batch), mask)
        view = copy(self)
        view.rerankers = self.rerankers.only(RequestKind(kind))
        return view

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        """Return the weights with which NACF pooled this history for its part of the score."""
        return self.generators.nacf.attention(history, product) if self.products.find([product])[0] >= 0 else []

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Return each signal's share of the reranker's score for one person and product."""
        row = self.products.find([product])
        if row[0] < 0:
            return {}
        candidates = CandidateSet(self.generators, history.reindex(self.products))
        reranker = self.rerankers.for_kind(RequestKind(self._request_kinds(candidates)[0]))
        return as_shares(reranker.attributions(candidates.features(np.zeros(1, np.int64), row)))

    def state(self) -> dict[str, Any]:
        """Return what `restore` needs, with the generators' and rerankers' states."""
        return super().state() | {"generators": self.generators.state(), "rerankers": self.rerankers.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Rebuild the generators and rerankers from what `state` returned."""
        super().restore(state)
        self.generators = CandidateGenerators.restored(state["generators"])
        self.rerankers = Rerankers.restored(state["rerankers"])


def graded_relevance(targets: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
    """Return graded labels for these pairs: 1 for a person's first target, 1/4 for the second, and so on, or else 0.

    Targets of one time, such as the lines of an order, share a grade.
    """
    events, from_end = targets.events, positions(targets)
    delay = from_end[targets.starts[events.person]] - from_end
    keys, first = np.unique(events.person << 32 | events.product, return_index=True)
    return np.append(1 / (1 + delay[first]) ** 2, 0).astype(np.float32)[find_sorted(keys, person << 32 | product)]
