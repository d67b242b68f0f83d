"""`blend`: candidates from the inputs, ranked by trees that learned on the shop's own past."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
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
from cartgraph.models.blend.features import Examples, Features
from cartgraph.models.blend.inputs import Inputs
from cartgraph.models.blend.opinions import Opinions
from cartgraph.models.blend.practice import Kind, Question, folds, what_followed, what_was_hidden
from cartgraph.models.blend.ranker import Rankers, rule_of_thumb
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.selection import Barred, best

CALIBRATED_ON = 600  # people
MISSES_KEPT = 0.4  # most candidates are misses, and the trees learn as much from a share of them


class Blend(Recommender[BlendSettings]):
    name = "blend"
    Settings = BlendSettings
    samples = True
    bytes_an_event = 900
    stored = ("customers",)

    def fit(self, graph: Graph, training: FitOptions) -> None:
        # The last fold has held-out pairs anyway, so calibration needs no fit of its own.
        self._fit_on(graph, training)

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        self._rng = np.random.default_rng(training.seed)
        self._examples: dict[Kind, list[Examples]] = defaultdict(list)
        questions: list[Question] = []
        earlier = None
        parts = spin_until_first("Cutting the past", folds(graph, self.settings, self._rng))
        for number, (past, questions) in enumerate(parts, 1):
            log.info("blend: practising on part %d of the past", number)
            # A window's inputs go on from the last one's. Those would know the pairs that a fold hides.
            self._take(past, replace(training, sampler=None), earlier if past.hidden is graph.hidden else None)
            self._practise(questions)
            earlier = self.inputs
        self._finish(graph, training, questions, earlier)

    def refit(self, graph: Graph, training: FitOptions) -> None:
        """What the backtest kept back is one more part to practise on, whose inputs are fitted already."""
        if self._graph.hidden is None:
            questions = what_followed(self._graph, graph, NEVER, self._rng)
        else:
            questions = [one for one in what_was_hidden(self._graph, graph, self._rng) if one.among is None]
        self._practise(questions)
        self._finish(graph, training, questions, self.inputs)

    def update(self, graph: Graph, training: FitOptions) -> None:
        """The rankers stay. They judge signals, whose meaning a day does not change."""
        self._take(graph, training, self.inputs, updating=True)

    def _finish(self, graph: Graph, training: FitOptions, latest: list[Question], earlier: Inputs | None) -> None:
        log.info("blend: fitting the inputs on everything")
        self.rankers = Rankers(self._examples, training.seed)
        if training.calibrate and latest:
            answers = max(latest[0].answers.values(), key=lambda theirs: len(theirs.events))
            some = Ids(self._rng.permutation(answers.people.values)[:CALIBRATED_ON])
            self.calibrate(latest[0].given, answers.of(some).pairs(), training.seed)
        self._take(graph, training, earlier)

    def without(self, signals: tuple[str, ...], seed: int = 0) -> "Blend":
        """For an ablation, straight after a fit: this blend, with no candidates or features from some signals."""
        rest = copy(self)
        rest.inputs, rest.rankers = replace(self.inputs, without=signals), Rankers(self._examples, seed, signals)
        return rest

    def _take(self, graph: Graph, training: FitOptions, earlier: Inputs | None, updating: bool = False) -> None:
        self._graph, self.products, self.customers, self.now = graph, graph.products, graph.customers, graph.now
        self.inputs = Inputs.fit(graph, self.settings, training, earlier, updating)

    def _practise(self, questions: list[Question]) -> None:
        with progress("Practising", sum(len(question.given) for question in questions)) as advance:
            for question in questions:
                for batch, barred in self._barred_batches(question.given, CandidateFilter(question.among)):
                    for kind, examples in self._lessons(question, Opinions(self.inputs, batch), barred):
                        self._examples[kind].append(examples)
                    advance(len(batch))

    def _lessons(self, question: Question, opinions: Opinions, barred: Barred) -> Iterator[tuple[Kind, Examples]]:
        batch, (person, product) = opinions.batch, opinions.candidates(barred, 1)
        new, drawn = opinions.habits.rows(person, product) < 0, self._rng.random(len(person)) < MISSES_KEPT
        found = {}
        for kind, answers in question.answers.items():
            events = answers.of(batch.people).reindex(self.products).events
            right = is_in(person << 32 | product, events.person << 32 | events.product)
            # A list with no answer among its candidates has no order to teach.
            some = np.bincount(person, right, len(batch))[person] > 0
            found[kind] = right, some & (right | drawn) & (new | (not kind.new_only))
        needed = np.any([kept for _, kept in found.values()], axis=0)
        features = opinions.features(person[needed], product[needed])
        for kind, (right, kept) in found.items():
            if kept.any():
                yield kind, Examples(features[kept[needed]], right[kept], np.unique_counts(person[kept]).counts)

    @property
    def _width(self) -> int:
        return len(self.inputs.head)

    def _best(self, batch: Histories, barred: Barred, n: int) -> tuple[torch.Tensor, torch.Tensor]:
        opinions = Opinions(self.inputs, batch)
        person, product = opinions.candidates(barred, n)
        place = rank_in_group(person)
        shape = (len(batch), max(place.max(initial=0) + 1, n))
        scores, products = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int64)
        scores[person, place] = self._rank(opinions.features(person, product), self._kinds(opinions, barred)[person])
        products[person, place] = product
        values, chosen = best(torch.from_numpy(scores), n)
        return values, torch.from_numpy(products).gather(1, chosen)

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

    def _rank(self, features: Features, kinds: np.ndarray) -> np.ndarray:
        scores = np.empty(len(kinds), np.float32)
        for kind in (asked := np.flatnonzero(np.bincount(kinds)).tolist()):
            rows, ranker = kinds == kind if len(asked) > 1 else slice(None), self.rankers.answering(Kind(kind))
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

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        return self.inputs.nacf.attention(history, product)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        opinions, row = Opinions(self.inputs, history.reindex(self.products)), self.products.find([product])
        ranker = self.rankers.answering(Kind(self._kinds(opinions)[0]))
        if ranker is None or row[0] < 0:
            return self.inputs.nacf.shares(history, product)
        return as_shares(ranker.contributions(opinions.features(np.zeros(1, np.int64), row)))

    def state(self) -> dict[str, Any]:
        return super().state() | {"inputs": self.inputs.state(), "rankers": self.rankers.state()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.inputs, self.rankers = Inputs.restored(state["inputs"]), Rankers.restored(state["rankers"])
