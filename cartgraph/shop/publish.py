"""Write a model's lists into the graph."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from cartgraph.core.errors import ModelError
from cartgraph.core.graph import Graph
from cartgraph.core.model import Model
from cartgraph.graphstore.publishing import replace_associations, replace_lists
from cartgraph.graphstore.reading import read_graph
from cartgraph.graphstore.serving import Publication
from cartgraph.lists.edges import edge_tables
from cartgraph.lists.evidence import Evidence
from cartgraph.models.kcf.rules import category_rules
from cartgraph.models.registry import load_model, make_model
from cartgraph.shop.archive import Archive, Trained
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class Published:
    """What a publish did."""

    model: str
    version: str
    customers: int  # who have a list of their own
    rewritten: int  # customers whose list is new, has changed or has gone
    products: int  # that have lists
    edges: int  # written this time
    seconds: float


def publish(workspace: Workspace, model: str | os.PathLike[str] | None = None) -> Published:
    """Write lists from the model trained last, or from `model`: a version in this home, or a model's folder."""
    archive = Archive(workspace.home)
    if model is None or str(model) in archive.versions():
        trained = archive.latest() if model is None else archive.record(str(model))
        with workspace.store.writing("publish"):
            return publish_model(workspace, trained, archive.open(trained.version), read_graph(workspace.store))
    opened = load_model(Path(model))
    with workspace.store.writing("publish"):
        graph = read_graph(workspace.store)
        _check_fits(opened, graph)
        # Live lists need it too, so it is copied into the home.
        return publish_model(workspace, archive.add(opened, events=len(graph.events), seconds=0), opened, graph)


def publish_model(workspace: Workspace, trained: Trained, model: Model, graph: Graph) -> Published:
    """Publish an archived model that is open already, over the whole graph as it was just read."""
    started, settings, store = time.monotonic(), workspace.settings.publish, workspace.store
    _check_fits(model, graph)
    evidence = Evidence.gather(graph, model, settings.product_list_length)
    tables = edge_tables(graph, model, evidence, settings)
    rules = category_rules(graph, make_model("rules", workspace.settings.models.get("rules")).settings)

    models = Archive(workspace.home).folder
    folder = models / trained.version / f"evidence-{time.time_ns()}"
    shown = settings.model_dump(include={"list_length", "not_bought", "new_only", "per_category"})
    with store.writing("publish"):
        evidence.save(folder)
        changes = replace_lists(
            store, tables, Publication(model.name, trained.version, folder.name, **shown), settings.pause
        )
        replace_associations(store, rules)
        for old in set(models.glob("*/evidence-*")) - {folder}:
            shutil.rmtree(old)
    return Published(
        model=model.name,
        version=trained.version,
        customers=tables["Customer"]["owner"].nunique(),
        rewritten=len(changes["Customer"].versions),
        products=tables["Product"]["owner"].nunique(),
        edges=sum(len(change.rows) for change in changes.values()),
        seconds=round(time.monotonic() - started, 1),
    )


def _check_fits(model: Model, graph: Graph) -> None:
    if not len(graph.events):
        raise ModelError("There are no events to make lists from; load some with `cartgraph load events FILE`.")
    if not (model.products.rows_of(graph.products) >= 0).any():
        raise ModelError("The model knows none of this shop's products; train one here with `cartgraph run`.")
