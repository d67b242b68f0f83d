"""The papers' parameter studies and ablations: one model, tried with each value of a setting or with less data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, get_args

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import CART, EVENT_NAMES, PURCHASE, VIEW
from cartgraph.evaluation import pairs
from cartgraph.evaluation.backtest import Trial
from cartgraph.evaluation.splits import NothingToTest
from cartgraph.models.registry import make_model


@dataclass(frozen=True)
class Study:
    """A parameter study or ablation from a paper: the values to try, and the model to try them on by default."""

    model: str  # the paper's own, tried when none is named
    values: Sequence[Any]


EVENT_COMBINATIONS = [kinds for size in (1, 2, 3) for kinds in combinations((PURCHASE, CART, VIEW), size)]
# The first four vary the setting of their name.
STUDIES = {
    "attention": Study("nacf-paper", ("mean", "rel", "item", "att")),  # NACF, figure 6
    "dimension": Study("nacf-paper", (8, 16, 32, 64, 128)),  # table 5
    "neighbours": Study("nacf-paper", (2, 4, 8, 16, 32)),  # table 6
    "hops": Study("nacf-paper", (1, 2, 3, 4)),  # table 7
    "data": Study("nacf-paper", (100, 80, 60, 40, 20)),  # figure 5
    "events": Study("kcf", EVENT_COMBINATIONS),  # KCF, table 8
}


def find_study(name: str) -> Study:
    """Return the study of this name, or raise an InputError that lists the valid names."""
    if name not in STUDIES:
        raise InputError(f"There is no study called {name}; choose one of {', '.join(STUDIES)}.")
    return STUDIES[name]


def study_trials(study: str, model: str, settings: Mapping[str, Any], train: Graph, seed: int) -> list[Trial]:
    """Return a trial of `model` for each value of the `study`, which is a key of STUDIES.

    `settings` are the model's other settings. `train` is only used to check that the "events" study has every kind of
    event that it needs.
    """
    values = find_study(study).values
    if study == "data":
        return [
            Trial(make_model(model, settings), f"data={v}%", partial(_subsample_pairs, v / 100, seed)) for v in values
        ]
    if study == "events":
        if missing := {VIEW, CART, PURCHASE} - set(np.unique(train.events.kind).tolist()):
            raise NothingToTest(
                f"The events study needs views, carts and purchases, and the training data has no "
                f"{EVENT_NAMES[min(missing)]}; load those events, or choose another study."
            )
        return [
            Trial(make_model(model, settings), _events_variant(kinds), partial(_keep_event_kinds, kinds))
            for kinds in values
        ]
    field = make_model(model, settings).Settings.model_fields.get(study)
    if field is None:
        raise InputError(f"The {model} model has no setting {study} to study; try --model {STUDIES[study].model}.")
    choices = get_args(field.annotation) if study == "attention" else ()  # models differ in their variants
    return [Trial(make_model(model, {**settings, study: value}), f"{study}={value}") for value in choices or values]


def _events_variant(kinds: Sequence[int]) -> str:
    """Return the variant name for a combination of event kinds, such as "events=purchase+view"."""
    return "events=" + "+".join(EVENT_NAMES[kind] for kind in kinds)


def _subsample_pairs(share: float, seed: int, graph: Graph) -> Graph:
    """Keep a random share of the customer-product pairs. With one seed, smaller shares are subsets of larger ones."""
    every = graph.histories.pairs()
    return graph.without(pairs.take(every, np.random.default_rng(seed).permutation(len(every)) >= share * len(every)))


def _keep_event_kinds(kinds: Sequence[int], graph: Graph) -> Graph:
    """Return the graph with only the events of these kinds."""
    return replace(graph, log=graph.log[np.isin(graph.log.kind, kinds)])
