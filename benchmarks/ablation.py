"""Ablations, by NDCG@10: what each group of the blend's signals adds, and what NACF owes to each of its parts.

    python -m benchmarks.ablation SNAPSHOT [--part blend|nacf] [--kind customer_new]

SNAPSHOT comes from `cartgraph export snapshot`. Models learn from all but its last three weeks, and answer the blend's
kinds of request on those. A log with no times hides some products instead.
"""

import json
from copy import copy
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.evaluation.metrics import list_metrics
from cartgraph.evaluation.pairs import compact
from cartgraph.models.blend.candidates import CandidateSet
from cartgraph.models.blend.features import signal_of
from cartgraph.models.blend.queries import RequestKind, folds
from cartgraph.models.blend.reranker import Rerankers
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.registry import make_model

NACF_VARIANTS = {
    "whole": {},
    "set objective": {"objective": "set"},
    "next-product objective": {"objective": "next"},
    "no attention": {"attention": "mean"},
    "no attributes or words": {"hops": 1, "words": False},
}
SIGNAL_GROUPS = {
    "whole": (),
    "no NACF": ("nacf", "next-nacf"),
    "no order": ("next-nacf", "transitions"),
    "no counting models": ("co-occurrence", "transitions", "ease"),
    "no content": ("content",),
    "no product features": ("product",),
    "no person or history features": ("person", "history"),
}


def ndcg(model, queries, kind):
    """Score a model's top 10 on one kind of request."""
    targets = compact(queries.targets[kind].pairs())
    histories = queries.histories.of(targets.people)
    lists = model.top(histories, 10, CandidateFilter(queries.products, (histories.pairs(),) if kind.new_only else ()))
    return list_metrics(lists, targets, [10])(np.ones(len(histories)))["ndcg@10"]


def fitted(name, graph, settings=None):
    model = make_model(name, settings)
    model.fit(graph, FitOptions(device="auto"))
    return model


def blend_variants(graph):
    """Yield the blend with its rerankers fitted, and then scoring, without each group's features.

    The generators are fitted once, and every variant reranks the same candidates.
    """
    blend, all_features = fitted("blend", graph), CandidateSet.features
    for label, signals in SIGNAL_GROUPS.items():

        def without(features, signals=signals):
            return features.select([name for name in features.names if signal_of(name) not in signals])

        variant = copy(blend)
        training_sets = {
            kind: [replace(part, features=without(part.features)) for part in parts]
            for kind, parts in blend.training_sets.items()
        }
        variant.rerankers = Rerankers(training_sets, seed=0)
        with patch.object(CandidateSet, "features", lambda *pairs, drop=without: drop(all_features(*pairs))):
            yield label, variant


def nacf_variants(graph):
    """Yield NACF, fitted with each of `NACF_VARIANTS`."""
    return ((label, fitted("nacf", graph, settings)) for label, settings in NACF_VARIANTS.items())


@click.command(help=__doc__)
@click.argument("snapshot", type=click.Path(exists=True, path_type=Path))
@click.option("--part", type=click.Choice(["blend", "nacf"]), default="blend")
@click.option("--kind", "kinds", multiple=True, default=[kind.name.lower() for kind in RequestKind])
def main(snapshot, part, kinds):
    past, query_sets = next(folds(Graph.load(snapshot), BlendSettings(windows=1), np.random.default_rng(1)))
    asked = {kind: queries for queries in reversed(query_sets) for kind in queries.targets if queries.count(kind)}
    asked = {kind: queries for kind, queries in asked.items() if kind.name.lower() in kinds}
    people = {kind.name.lower(): queries.count(kind) for kind, queries in asked.items()}
    print(json.dumps({"data": snapshot.name, "people": people}))
    for label, model in (blend_variants if part == "blend" else nacf_variants)(past):
        figures = {kind.name.lower(): round(ndcg(model, queries, kind), 4) for kind, queries in asked.items()}
        print(json.dumps({"data": snapshot.name, part: label, **figures}), flush=True)


if __name__ == "__main__":
    main()
