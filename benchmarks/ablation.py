"""What each of the blend's signals adds, and what NACF owes to the graph and to its attention: NDCG@10.

    python benchmarks/ablation.py SNAPSHOT [--part blend|nacf]

SNAPSHOT comes from `cartgraph export snapshot`. Models learn from all but its last three weeks, and answer the blend's
kinds of request on those. A log with no times hides some products instead.
"""

import json
from pathlib import Path

import click
import numpy as np

from cartgraph.core.graph import Graph
from cartgraph.core.model import Allowed, Training
from cartgraph.models.blend.opinions import signal_of
from cartgraph.models.blend.practice import folds
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.registry import make_model

NACF = {
    "whole": {},
    "no candidate attention": {"candidate": 0},
    "no attention": {"attention": "mean"},
    "no attributes or words": {"hops": 1, "words": False},
    "no looking forward": {"forward": 0},
}


def ndcg(model, question):
    excluded = (question.given.pairs(),) if question.kind.new_only else ()
    lists, answers = model.top(question.given, 10, Allowed(question.among, excluded)), question.answers.pairs()
    hits = lists.frame().merge(answers.frame())
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["customer_id"]).sum()
    ideal = np.cumsum(1 / np.log2(np.arange(10) + 2))[np.minimum(np.bincount(answers.person), 10) - 1]
    return gains.reindex(answers.people.values, fill_value=0).to_numpy() / ideal


def fitted(name, graph, settings=None):
    model = make_model(name, settings)
    model.fit(graph, Training(device="auto"))
    return model


def variants(part, graph):
    if part == "nacf":
        yield from ((label, fitted("nacf", graph, settings)) for label, settings in NACF.items())
        return
    yield "whole", (blend := fitted("blend", graph))
    for signal in dict.fromkeys(signal_of(name) for ranker in blend.rankers.values() for name in ranker.names):
        yield f"no {signal}", blend.without((signal,))


@click.command(help=__doc__)
@click.argument("snapshot", type=click.Path(exists=True, path_type=Path))
@click.option("--part", type=click.Choice(["blend", "nacf"]), default="blend")
def main(snapshot, part):
    past, questions = next(folds(Graph.load(snapshot), BlendSettings(windows=1), np.random.default_rng(1)))
    questions = list({question.kind: question for question in questions}.values())
    print(json.dumps({"data": snapshot.name, "people": {one.kind.name.lower(): len(one.given) for one in questions}}))
    for label, model in variants(part, past):
        figures = {one.kind.name.lower(): round(ndcg(model, one).mean(), 4) for one in questions}
        print(json.dumps({"data": snapshot.name, part: label, **figures}), flush=True)


if __name__ == "__main__":
    main()
