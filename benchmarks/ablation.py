"""What each of the blend's signals adds, and what NACF owes to the graph and to its attention: NDCG@10.

    python -m benchmarks.ablation SNAPSHOT [--part blend|nacf] [--kind customer_new]

SNAPSHOT comes from `cartgraph export snapshot`. Models learn from all but its last three weeks, and answer the blend's
kinds of request on those. A log with no times hides some products instead.
"""

import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.evaluation.metrics import list_metrics
from cartgraph.evaluation.pairs import compact
from cartgraph.models.blend.features import signal_of
from cartgraph.models.blend.queries import RequestKind, folds
from cartgraph.models.blend.ranker import Rankers
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.registry import make_model

NACF = {
    "whole": {},
    "no candidate attention": {"candidate": 0},
    "no attention": {"attention": "mean"},
    "no attributes or words": {"hops": 1, "words": False},
    "no looking forward": {"forward": 0},
}


def ndcg(model, question, kind):
    targets = compact(question.targets[kind].pairs())
    given = question.given.of(targets.people)
    lists = model.top(given, 10, CandidateFilter(question.among, (given.pairs(),) if kind.new_only else ()))
    return list_metrics(lists, targets, [10])(np.ones(len(given)))["ndcg@10"]


def fitted(name, graph, settings=None):
    model = make_model(name, settings)
    model.fit(graph, FitOptions(device="auto"))
    return model


def without(blend, signals):
    """A copy of a freshly fitted blend with no candidates or features from these signals, and new rerankers."""

    def reduced(examples):
        names = [name for name in examples.features.names if signal_of(name) not in signals]
        return replace(examples, features=examples.features.named(names))

    rest = copy(blend)
    models = {name: model for name, model in blend.inputs.models.items() if name not in signals or name == "nacf"}
    rest.inputs = replace(blend.inputs, models=models)
    rest.rankers = Rankers({kind: list(map(reduced, parts)) for kind, parts in blend._examples.items()}, 0)
    return rest


def variants(part, graph):
    if part == "nacf":
        yield from ((label, fitted("nacf", graph, settings)) for label, settings in NACF.items())
        return
    yield "whole", (blend := fitted("blend", graph))
    for signal in [*blend.inputs.models, "product", "person", "history"]:
        yield f"no {signal}", without(blend, (signal,))


@click.command(help=__doc__)
@click.argument("snapshot", type=click.Path(exists=True, path_type=Path))
@click.option("--part", type=click.Choice(["blend", "nacf"]), default="blend")
@click.option("--kind", "kinds", multiple=True, default=[kind.name.lower() for kind in RequestKind])
def main(snapshot, part, kinds):
    past, questions = next(folds(Graph.load(snapshot), BlendSettings(windows=1), np.random.default_rng(1)))
    asked = {kind: one for one in reversed(questions) for kind in one.targets if kind.name.lower() in kinds}
    asked = {kind: one for kind, one in asked.items() if one.people(kind)}
    print(
        json.dumps(
            {"data": snapshot.name, "people": {kind.name.lower(): one.people(kind) for kind, one in asked.items()}}
        )
    )
    for label, model in variants(part, past):
        figures = {kind.name.lower(): round(ndcg(model, one, kind), 4) for kind, one in asked.items()}
        print(json.dumps({"data": snapshot.name, part: label, **figures}), flush=True)


if __name__ == "__main__":
    main()
