"""`blend`: candidates from the inputs, ranked by trees that learned on the shop's own past."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cartgraph.core.data.array_ops import is_in, rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import AttentionWeight, CandidateFilter, FitOptions
from cartgraph.core.runtime.progress import log, progress, spin_until_first
from cartgraph.core.vocabulary import NEVER, PURCHASE
from cartgraph.models.base import Recommender, as_shares
from cartgraph.models.blend.candidates import CandidateSet
from cartgraph.models.blend.features import Examples, Features
from cartgraph.models.blend.generators import CandidateGenerators
from cartgraph.models.blend.queries import QuerySet, RequestKind, folds, what_followed, what_was_hidden
from cartgraph.models.blend.ranker import Rankers, heuristic_score
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.selection import Mask, top_k

CALIBRATED_ON = 600  # people
MISSES_KEPT = 0.4  # most candidates are misses, and the trees learn as much from a share of them


class Blend(Recommender[BlendSettings]):
    name = "blend"
    Settings = BlendSettings
    samples = True
    bytes_an_event = 900
    stored = ("customers",)

    def fit(self, graph: Graph, options: FitOptions) -> None:
        # The last fold has held-out pairs anyway, so calibration needs no fit of its own.
        self._fit_on(graph, options)

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        self._rng = np.random.default_rng(options.seed)
        self._examples: dict[RequestKind, list[Examples]] = defaultdict(list)
        questions: list[QuerySet] = []
        earlier = None
        parts = spin_until_first("Splitting the log", folds(graph, self.settings, self._rng))
        for number, (past, questions) in enumerate(parts, 1):
            log.info("Building the reranker's training data: part %d", number)
            # A window's inputs go on from the last one's. Those would know the pairs that a fold hides.
            self._take(past, replace(options, sampler=None), earlier if past.hidden is graph.hidden else None)
            self._practise(questions)
            earlier = self.inputs
        self._finish(graph, options, questions, earlier)

    def refit(self, graph: Graph, options: FitOptions) -> None:
        """What the backtest kept back is one more part to practise on, whose inputs are fitted already."""
        if self._graph.hidden is None:
            questions = what_followed(self._graph, graph, NEVER, self._rng)
        else:
            questions = [one for one in what_was_hidden(self._graph, graph, self._rng) if one.among is None]
        self._practise(questions)
        self._finish(graph, options, questions, self.inputs)

    def update(self, graph: Graph, options: FitOptions) -> None:
        """The rankers stay. They judge signals, whose meaning a day does not change."""
        self._take(graph, options, self.inputs, updating=True)

    def _finish(
        self, graph: Graph, options: FitOptions, latest: list[QuerySet], earlier: CandidateGenerators | None
    ) -> None:
        log.info("Fitting the candidate generators on all the events")
        self.rankers = Rankers(self._examples, options.seed)
        if options.calibrate and latest:
            targets = max(latest[0].targets.values(), key=lambda theirs: len(theirs.events))
            some = Ids(self._rng.permutation(targets.people.values)[:CALIBRATED_ON])
            self.calibrate(latest[0].given, targets.of(some).pairs(), options.seed)
        self._take(graph, options, earlier)

    def _take(
        self, graph: Graph, options: FitOptions, earlier: CandidateGenerators | None, updating: bool = False
    ) -> None:
        self._graph, self.products, self.customers, self.now = graph, graph.products, graph.customers, graph.now
        self.inputs = CandidateGenerators.fit(graph, self.settings, options, earlier, updating)

    def _practise(self, questions: list[QuerySet]) -> None:
        with progress("Scoring training candidates", sum(len(question.given) for question in questions)) as advance:
            for question in questions:
                for batch, mask in self._masked_batches(question.given, CandidateFilter(question.among)):
                    for kind, examples in self._lessons(question, CandidateSet(self.inputs, batch), mask):
                        self._examples[kind].append(examples)
                    advance(len(batch))

    def _lessons(
        self, question: QuerySet, candidate_set: CandidateSet, mask: Mask
    ) -> Iterator[tuple[RequestKind, Examples]]:
        batch, (person, product) = candidate_set.batch, candidate_set.candidates(mask, 1)
        new, drawn = candidate_set.history.rows(person, product) < 0, self._rng.random(len(person)) < MISSES_KEPT
        found = {}
        for kind, targets in question.targets.items():
            events = targets.of(batch.people).reindex(self.products).events
            right = is_in(person << 32 | product, events.person << 32 | events.product)
            # A list with no answer among its candidates has no order to teach.
            some = np.bincount(person, right, len(batch))[person] > 0
            found[kind] = right, some & (right | drawn) & (new | (not kind.new_only))
        needed = np.any([kept for _, kept in found.values()], axis=0)
        features = candidate_set.features(person[needed], product[needed])
        for kind, (right, kept) in found.items():
            if kept.any():
                yield kind, Examples(features[kept[needed]], right[kept], np.unique_counts(person[kept]).counts)

    @property
    def _width(self) -> int:
        return len(self.inputs.head)

    def _top_of_batch(self, batch: Histories, mask: Mask, n: int) -> tuple[torch.Tensor, torch.Tensor]:
        candidate_set = CandidateSet(self.inputs, batch)
        person, product = candidate_set.candidates(mask, n)
        place = rank_in_group(person)
        shape = (len(batch), max(place.max(initial=0) + 1, n))
        scores, products = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int64)
        scores[person, place] = self._rank(
            candidate_set.features(person, product), self._kinds(candidate_set, mask)[person]
        )
        products[person, place] = product
        values, chosen = top_k(torch.from_numpy(scores), n)
        return values, torch.from_numpy(products).gather(1, chosen)

    def _kinds(self, candidate_set: CandidateSet, mask: Mask | None = None) -> np.ndarray:
        """The kind of each person's request. A visitor is someone unknown who has bought nothing."""
        batch, history = candidate_set.batch, candidate_set.history
        buys = np.bincount(batch.events.person, batch.events.kind == PURCHASE, len(batch)) > 0
        customer = buys | (self.customers.rows_of(batch.people) >= 0)
        if mask is None:
            return np.where(customer, RequestKind.CUSTOMER, RequestKind.VISITOR)
        if mask.excluded_products[self.inputs.sold].all():
            return np.full(len(batch), RequestKind.UNSOLD)
        own_allowed = np.bincount(history.person, mask.allows(history.person, history.product), len(batch)) > 0
        return np.where(
            own_allowed,
            self._kinds(candidate_set),
            np.where(customer, RequestKind.CUSTOMER_NEW, RequestKind.VISITOR_NEW),
        )

    def _rank(self, features: Features, kinds: np.ndarray) -> np.ndarray:
        scores = np.empty(len(kinds), np.float32)
        for kind in (asked := np.flatnonzero(np.bincount(kinds)).tolist()):
            rows, ranker = kinds == kind if len(asked) > 1 else slice(None), self.rankers.answering(RequestKind(kind))
            scores[rows] = ranker.scores(features[rows]) if ranker else heuristic_score(features[rows])
        return scores

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """A product that the model never saw, row -1, scores as the least popular one does."""
        candidate_set = CandidateSet(self.inputs, batch)
        product = np.where(product < 0, self.inputs.statistics["audience"].argmin(), product)
        return self._rank(candidate_set.features(person, product), self._kinds(candidate_set)[person])

    def scores(self, histories: Histories) -> np.ndarray:
        shape = (len(histories), len(self.products))
        return self._pair_scores(histories, *np.indices(shape).reshape(2, -1)).reshape(shape)

    def product_vectors(self) -> np.ndarray:
        return self.inputs.nacf.product_vectors()

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        return self.inputs.nacf.attention(history, product)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        candidate_set, row = CandidateSet(self.inputs, history.reindex(self.products)), self.products.find([product])
        ranker = self.rankers.answering(RequestKind(self._kinds(candidate_set)[0]))
        if ranker is None or row[0] < 0:
            return self.inputs.nacf.shares(history, product)
        return as_shares(ranker.contributions(candidate_set.features(np.zeros(1, np.int64), row)))

    def state(self) -> dict[str, Any]:
        return super().state() | {"inputs": self.inputs.state(), "rankers": self.rankers.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.inputs, self.rankers = CandidateGenerators.restored(state["inputs"]), Rankers.restored(state["rankers"])
