"""`blend`: candidates from the inputs, ranked by trees that learned on the shop's own past."""

from collections import defaultdict
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cartgraph.core.graph import Graph
from cartgraph.core.histories import Histories
from cartgraph.core.model import Allowed, Attended, Training
from cartgraph.core.progress import log
from cartgraph.core.vocabulary import NEVER, PURCHASE
from cartgraph.models.base import Barred, Recommender, as_shares, best
from cartgraph.models.blend.inputs import Inputs
from cartgraph.models.blend.opinions import Features, Opinions
from cartgraph.models.blend.practice import Kind, Question, folds, what_followed
from cartgraph.models.blend.ranker import Examples, Ranker, rule_of_thumb
from cartgraph.models.blend.settings import BlendSettings

MISSES_KEPT = 0.4  # most candidates are misses, and the trees learn as much from a share of them
# Whose ranker answers when a kind of request had too few examples for one of its own.
STAND_INS = {Kind.VISITOR: Kind.CUSTOMER, Kind.VISITOR_NEW: Kind.CUSTOMER_NEW, Kind.CUSTOMER_NEW: Kind.CUSTOMER}


class Blend(Recommender[BlendSettings]):
    name = "blend"
    Settings = BlendSettings
    samples = True
    stored = ("customers",)

    def fit(self, graph: Graph, training: Training) -> None:
        # The last fold has held-out pairs anyway, so calibration needs no fit of its own.
        self._fit_on(graph, training)

    def _fit(self, graph: Graph, training: Training) -> None:
        self._rng = np.random.default_rng(training.seed)
        self._examples: dict[Kind, list[Examples]] = defaultdict(list)
        questions: list[Question] = []
        for number, (past, questions) in enumerate(folds(graph, self.settings, self._rng), 1):
            log.info("blend: practising on part %d of the past", number)
            self._take(past, replace(training, sampler=None))
            self._practise(questions)
        self._finish(graph, training, questions)

    def refit(self, graph: Graph, training: Training) -> None:
        """What followed the backtest's cut is one more window, whose inputs are fitted already."""
        if self._graph.cut == NEVER or self._graph.hidden is not None:
            return self.fit(graph, training)
        self._practise(questions := what_followed(self._graph, graph, NEVER, self._rng))
        return self._finish(graph, training, questions)

    def _finish(self, graph: Graph, training: Training, latest: list[Question]) -> None:
        log.info("blend: fitting the rankers, and the inputs on everything")
        self.rankers = self._rankers(training.seed)
        if training.calibrate and latest:
            self.calibrate(latest[0].given, latest[0].answers.pairs(), training.seed)
        self._take(graph, training)

    def _rankers(self, seed: int, without: tuple[str, ...] = ()) -> dict[Kind, Ranker]:
        rankers = {kind: Ranker.fit(parts, seed, without) for kind, parts in self._examples.items()}
        return {kind: ranker for kind, ranker in rankers.items() if ranker}

    def without(self, signals: tuple[str, ...], seed: int = 0) -> "Blend":
        """For an ablation, straight after a fit: this blend, with no candidates or features from some signals."""
        rest = copy(self)
        rest.inputs, rest.rankers = replace(self.inputs, without=signals), self._rankers(seed, signals)
        return rest

    def _take(self, graph: Graph, training: Training) -> None:
        self._graph, self.products, self.customers, self.now = graph, graph.products, graph.customers, graph.now
        self.inputs = Inputs.fit(graph, self.settings, training)

    def _practise(self, questions: list[Question]) -> None:
        width = len(self.products)
        for question in questions:
            own = (question.given.pairs(),) if question.kind.new_only else ()
            for batch, barred in self._barred_batches(question.given, Allowed(question.among, own)):
                opinions = Opinions(self.inputs, batch)
                person, product = opinions.candidates(barred, 1)
                answers = question.answers.of(batch.people).over(self.products).events
                right = np.isin(person * width + product, answers.person * width + answers.product)
                # A list with no answer among its candidates has no order to teach.
                hits = np.bincount(person, right, len(batch))[person]
                kept = (hits > 0) & (right | (self._rng.random(len(right)) < MISSES_KEPT))
                if kept.any():
                    features = opinions.features(person[kept], product[kept])
                    self._examples[question.kind].append(Examples(features, right[kept], hits[kept]))

    def _best(self, batch: Histories, barred: Barred, n: int) -> tuple[torch.Tensor, torch.Tensor]:
        opinions = Opinions(self.inputs, batch)
        person, product = opinions.candidates(barred, n)
        place = np.arange(len(person)) - np.searchsorted(person, person)
        shape = (len(batch), max(place.max(initial=0) + 1, n))
        scores, products = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int64)
        scores[person, place] = self._rank(opinions.features(person, product), self._kinds(opinions, barred)[person])
        products[person, place] = product
        values, places = best(torch.from_numpy(scores), n)
        return values, torch.from_numpy(products).gather(1, places)

    def _kinds(self, opinions: Opinions, barred: Barred | None = None) -> np.ndarray:
        """The kind of each person's request. A visitor is someone unknown who has bought nothing."""
        batch, habits = opinions.batch, opinions.habits
        buys = np.bincount(batch.events.person, batch.events.kind == PURCHASE, len(batch)) > 0
        customer = buys | (self.customers.rows_of(batch.people) >= 0)
        if barred is None:
            return np.where(customer, Kind.CUSTOMER, Kind.VISITOR)
        if barred.closed[self.inputs.sold].all():
            return np.full(len(batch), Kind.UNSOLD)
        own_allowed = np.bincount(habits.person, barred.allows(habits.person, habits.product), len(batch)) > 0
        return np.where(own_allowed, self._kinds(opinions), np.where(customer, Kind.CUSTOMER_NEW, Kind.VISITOR_NEW))

    def _ranker(self, kind: Kind | None) -> Ranker | None:
        while kind is not None and kind not in self.rankers:
            kind = STAND_INS.get(kind)
        return None if kind is None else self.rankers[kind]

    def _rank(self, features: Features, kinds: np.ndarray) -> np.ndarray:
        scores = np.empty(len(kinds), np.float32)
        for kind in np.unique(kinds):
            rows, ranker = kinds == kind, self._ranker(Kind(kind))
            scores[rows] = ranker.scores(features[rows]) if ranker else rule_of_thumb(features[rows])
        return scores

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """A product that the model never saw, row -1, scores as the least popular one does."""
        opinions = Opinions(self.inputs, batch)
        product = np.where(product < 0, self.inputs.statistics["audience"].argmin(), product)
        return self._rank(opinions.features(person, product), self._kinds(opinions)[person])

    def scores(self, histories: Histories) -> np.ndarray:
        shape = (len(histories), len(self.products))
        return self._pair_scores(histories, *np.indices(shape).reshape(2, -1)).reshape(shape)

    def product_vectors(self) -> np.ndarray:
        return self.inputs.nacf.product_vectors()

    def attention(self, history: Histories, product: str) -> list[Attended]:
        return self.inputs.nacf.attention(history, product)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        opinions, row = Opinions(self.inputs, history.over(self.products)), self.products.find([product])
        ranker = self._ranker(Kind(self._kinds(opinions)[0]))
        if ranker is None or row[0] < 0:
            return self.inputs.nacf.shares(history, product)
        return as_shares(ranker.contributions(opinions.features(np.zeros(1, np.int64), row)))

    def state(self) -> dict[str, Any]:
        rankers = {kind.name: ranker.state() for kind, ranker in self.rankers.items()}
        return super().state() | {"inputs": self.inputs.state(), "rankers": rankers}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.inputs = Inputs.restored(state["inputs"])
        self.rankers = {Kind[name]: Ranker.restored(ranker) for name, ranker in state["rankers"].items()}
