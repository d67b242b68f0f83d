"""A switching hybrid: one saved model that hands customers, visitors and carts to different models."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from cartgraph.core.data.array_ops import is_in
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import NO_FILTER, AttentionWeight, CandidateFilter, FitOptions, Ranking
from cartgraph.core.vocabulary import CART, PURCHASE
from cartgraph.models.base import Recommender
from cartgraph.models.registry import restore_model

CUSTOMERS, VISITORS, CARTS = "customers", "visitors", "carts"
NEW_TO_CUSTOMERS = "new to customers"  # a customer's list that may hold none of their own products


class RoutedModel(Recommender[Any]):
    """Serve each kind of list from the model that won its backtest. It goes by the name of the customers' model.

    A customer was in the training graph or has bought something. Of the others, someone whose events are all additions
    to the cart is a cart, and the rest are visitors.
    """

    def __init__(self, routes: Mapping[str, Recommender[Any]]) -> None:
        """`routes` maps CUSTOMERS, NEW_TO_CUSTOMERS, VISITORS and CARTS to a model each. One may serve several."""
        self.routes, self.models = dict(routes), {model.name: model for model in routes.values()}
        self.name = routes[CUSTOMERS].name
        # The model that samples the graph, if any does, is the one whose settings others ask about.
        main = max(self.models.values(), key=lambda model: model.samples)
        super().__init__(main.settings)
        vars(self)["samples"] = main.samples

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Remember who the customers are, which decides where a person is routed."""
        self.customers = graph.customers

    def fit(self, graph: Graph, options: FitOptions) -> None:
        """Fit each of the models on the graph."""
        for model in self.models.values():
            model.fit(graph, options)
        self._fit_on(graph, options)

    def refit(self, graph: Graph, options: FitOptions) -> None:
        """Refit each of the models on the whole graph, after a backtest."""
        for model in self.models.values():
            model.refit(graph, options)
        self._fit_on(graph, options)

    def update(self, graph: Graph, options: FitOptions) -> None:
        """Update each of the models incrementally."""
        for model in self.models.values():
            model.update(graph, options)
        self._fit_on(graph, options)

    def _groups(
        self, histories: Histories, allowed: CandidateFilter = NO_FILTER
    ) -> Iterator[tuple[Recommender[Any], np.ndarray]]:
        """Yield each model that serves any of these people, with a mask of the people whom it serves."""
        events = histories.events

        def has(rows: np.ndarray) -> np.ndarray:
            """Return a mask of the people who have an event in the mask `rows`."""
            return np.bincount(events.person[rows], minlength=len(histories)) > 0

        customer = has(events.kind == PURCHASE) | (self.customers.rows_of(histories.people) >= 0)
        conditions = {
            CUSTOMERS: customer & has(_is_allowed(histories, allowed)),
            NEW_TO_CUSTOMERS: customer,
            VISITORS: has(events.kind != CART),
        }
        names = [self.routes[kind].name for kind in conditions]
        served_by = np.select(list(conditions.values()), names, self.routes[CARTS].name)
        for name, model in self.models.items():
            if (served := served_by == name).any():
                yield model, served

    def top(self, histories: Histories, n: int, allowed: CandidateFilter = NO_FILTER) -> Ranking:
        """Return each person's best `n` allowed products, from the model that serves them."""
        people = histories.people
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
        for model, served in self._groups(histories, allowed):
            ranking = model.top(histories.of(Ids(people[served])), n, allowed)
            parts.append((*ranking.rows_in(people, self.products), ranking.score))
        person, product, score = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(person, kind="stable")
        return Ranking(people, self.products, person[order], product[order], score[order])

    def scores(self, histories: Histories) -> np.ndarray:
        """Return [people, products], with each person's row from the model that serves them."""
        scores = np.empty((len(histories), len(self.products)), np.float32)
        for model, served in self._groups(histories):
            scores[served] = model.scores(histories.of(Ids(histories.people[served])))
        return scores

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return each pair's calibrated score, from the model that serves its person."""
        scores = np.empty(len(candidates))
        for model, served in self._groups(histories.of(candidates.people)):
            rows = served[candidates.person]
            theirs = Pairs(candidates.people, candidates.products, candidates.person[rows], candidates.product[rows])
            scores[rows] = model.score(histories, theirs)
        return scores

    def product_vectors(self) -> np.ndarray | None:
        """Return the product embeddings of the first model that has any, or None."""
        return next((found for model in self.models.values() if (found := model.product_vectors()) is not None), None)

    def for_history(self, history: Histories, allowed: CandidateFilter = NO_FILTER) -> Recommender[Any]:
        """Return the model that ranks the `allowed` products for the one person of `history`."""
        return next(self._groups(history, allowed))[0].for_history(history, allowed)

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        """Return the attention weights of the model that serves this person."""
        return self.for_history(history).attention(history, product)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Return the signals' shares of the score, from the model that serves this person."""
        return self.for_history(history).shares(history, product)

    def state(self) -> dict[str, Any]:
        """Return what `from_state` needs: the routes, each model's state and the customers."""
        return {
            "routes": {kind: model.name for kind, model in self.routes.items()},
            "models": {name: model.state() for name, model in self.models.items()},
            "customers": self.customers,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild the model whose `state()` this is."""
        models = {name: restore_model(part) for name, part in state["models"].items()}
        routed = cls({kind: models[name] for kind, name in state["routes"].items()})
        first = routed.routes[CUSTOMERS]
        routed.products, routed.now, routed.customers = first.products, first.now, state["customers"]
        return routed


def _is_allowed(histories: Histories, allowed: CandidateFilter) -> np.ndarray:
    """Return whether each event's product may be in its own person's list."""
    events, width = histories.events, len(histories.products)
    found = np.ones(len(events), bool)
    if allowed.products is not None:
        found = allowed.products.rows_of(histories.products)[events.product] >= 0
    for excluded in allowed.excluded:
        person, product = excluded.known_in(histories.people, histories.products)
        found &= ~is_in(events.person * width + events.product, person * width + product)
    return found
