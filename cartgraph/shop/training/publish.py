"""`publish`: rank every list with a saved model, and write the lists into the graph."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cartgraph.core.control_group import control_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.core.errors import InputError, ModelError
from cartgraph.core.model import Model
from cartgraph.core.runtime import torchrun
from cartgraph.graphstore import schema
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.graphstore.lists import control_marks, list_reader
from cartgraph.graphstore.lists.list_reader import PUBLICATION_KEYS, Publication
from cartgraph.graphstore.lists.list_writer import Change, published_versions, replace_associations, replace_lists
from cartgraph.graphstore.lists.query_library import prepare_library
from cartgraph.graphstore.shop_state import read_state
from cartgraph.lists.edge_tables import (
    customer_table,
    customers_to_publish,
    product_and_top_list_tables,
    require_publishing_memory,
)
from cartgraph.lists.list_basis import ListBasis
from cartgraph.lists.product_index import ProductIndex
from cartgraph.models.kcf.rules import category_rules
from cartgraph.models.registry import load_model, make_model
from cartgraph.shop.identity.anonymise import anonymise_forgotten
from cartgraph.shop.ingest.product_urls import relink
from cartgraph.shop.model_store import ModelRecord, ModelStore
from cartgraph.shop.published_model import PublishedModel
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class PublishResult:
    """The result of `publish`: the model's name and version, how many lists were written, and the time taken."""

    model: str
    version: str
    customers: int  # who have a list of their own
    rewritten: int  # customers whose list is new, has changed or has gone
    products: int  # that have lists
    edges: int  # written this time
    seconds: float


@dataclass(frozen=True, eq=False)
class PartialRefresh:
    """The lists to rank again, when the others are to stay as they are."""

    customers: Ids
    products: np.ndarray  # a mask of the graph's products
    index: ProductIndex  # the published one, which has the other products' lists


def publish(
    workspace: Workspace, model: str | os.PathLike[str] | None = None, *, rollback: bool = False
) -> PublishResult:
    """Rank and write every list with a saved model, and return the counts. `Shop.publish` describes the options."""
    if rollback and model is not None:
        raise InputError("--rollback chooses the model itself; leave out one or the other.")
    model_store, store = ModelStore(workspace.home), workspace.store
    with store.writing("publish") if torchrun.is_leader() else nullcontext():
        if model is None or str(model) in model_store.versions():
            version = _rollback_version(workspace) if rollback else str(model or model_store.latest().version)
            return publish_model(workspace, model_store.record(version), model_store.open(version), read_graph(store))
        imported, graph = load_model(Path(model)), read_graph(store)
        _check_compatible(imported, graph)
        # Live lists need it too, so it is copied into the home.
        return publish_model(workspace, model_store.add(imported, events=len(graph.events), seconds=0), imported, graph)


def publish_model(
    workspace: Workspace,
    trained: ModelRecord,
    model: Model,
    graph: Graph,
    refresh: PartialRefresh | None = None,
    on_published: Callable[[], None] | None = None,
) -> PublishResult:
    """Publish a saved model that is already open: every list, or those that `refresh` names.

    `on_published` is called at the end, still under the writers' lock. Under torchrun each process ranks its share of
    the customers. Only the leader writes, since parallel writers would deadlock on the best sellers.
    """
    started, settings = time.monotonic(), workspace.settings.publish
    _check_compatible(model, graph)
    require_publishing_memory(graph, settings)
    rankers = {kind: outcome["published"] for kind, outcome in trained.kinds.items()}
    previous = (refresh.index, refresh.products) if refresh else ()
    index = ProductIndex.build(graph, model, settings.product_list_length, rankers, *previous)
    customers = customers_to_publish(graph, model.products, settings)
    untouched = np.zeros(len(customers), bool)
    if refresh:
        listed = Ids(published_versions(workspace.store, "Customer"))
        untouched = (listed.find(customers) >= 0) & (refresh.customers.find(customers) < 0)
    shard = customers[~untouched][torchrun.rank() :: torchrun.world_size()]
    lists = pd.concat(
        torchrun.all_gather(customer_table(graph, model, index, settings, shard, workspace.settings.reasons))
    )
    tables = {"Customer": lists, **product_and_top_list_tables(graph, index, settings)}
    changes = {}
    if torchrun.is_leader():
        with workspace.store.writing("publish"):
            changes = _write_publication(workspace, trained, graph, index, tables, customers[untouched])
            if on_published:
                on_published()
    return PublishResult(
        model=model.name,
        version=trained.version,
        customers=lists["owner"].nunique() + int(untouched.sum()),
        rewritten=len(changes["Customer"].versions) if changes else 0,
        products=tables["Product"]["owner"].nunique(),
        edges=sum(len(change.rows) for change in changes.values()),
        seconds=round(time.monotonic() - started, 1),
    )


def _write_publication(
    workspace: Workspace,
    trained: ModelRecord,
    graph: Graph,
    index: ProductIndex,
    tables: dict[str, pd.DataFrame],
    untouched: np.ndarray,
) -> dict[str, Change]:
    """Save the product index, replace the lists in the graph, and delete old indexes and models.

    `untouched` holds the ids of the customers whose lists stay as they are. Returns the changes made, by node label.
    The caller holds the writers' lock.
    """
    settings, store, model_store = workspace.settings.publish, workspace.store, ModelStore(workspace.home)
    rules = category_rules(graph, make_model("rules", workspace.settings.models.get("rules")).settings)
    folder = model_store.folder / trained.version / f"evidence-{time.time_ns()}"
    list_settings = settings.model_dump(include=set(PUBLICATION_KEYS))
    anonymise_forgotten(workspace, trained.version)
    relink(workspace)
    index.save(folder)
    previous = PublishedModel(workspace.home, list_reader.published(store)).basis if len(untouched) else None
    ListBasis.of(graph, untouched, previous, read_state(store).unloads).save(folder)
    leaving = _choose_control_group(workspace)
    publication = Publication(trained.model, trained.version, folder.name, **list_settings)
    prepare_library(store, workspace.settings.reasons)
    replace_associations(store, rules)
    changes = replace_lists(store, tables, publication, settings.pause, settings.models_kept, untouched.tolist())
    control_marks.mark(store, leaving, control=False)
    for old in set(model_store.folder.glob("*/evidence-*")) - {folder}:
        shutil.rmtree(old)
    model_store.prune(settings.models_kept, read_state(store).history)
    return changes


def _choose_control_group(workspace: Workspace) -> list[str]:
    """Mark the customers who join the control group, and return those who leave it.

    The caller unmarks those once they have personal lists again.
    """
    store, share = workspace.store, workspace.settings.publish.holdout
    state = read_state(store)
    if not share and not state.holdout_share:
        return []
    if share and share != state.holdout:
        schema.mark(store, holdout_share=share, holdout_since=time.time_ns() // 10**6)
    wanted, marked = set(control_group(list_reader.customers(store), share)), control_marks.members(store)
    control_marks.mark(store, sorted(wanted - marked))
    return sorted(marked - wanted)


def _rollback_version(workspace: Workspace) -> str:
    """Return the version of the model that was published before the current one."""
    state = read_state(workspace.store)
    history, current = state.history, state.model_version
    if current in history[:-1]:  # a rollback was cut short
        return current
    if not (earlier := [version for version in history if version != current]):
        raise ModelError("No earlier model was published, so there is none to roll back to; see `cartgraph status`.")
    return earlier[-1]


def _check_compatible(model: Model, graph: Graph) -> None:
    """Raise unless the graph has events and shares some products with the model."""
    if not len(graph.events):
        raise ModelError("There are no events to make lists from; load some with `cartgraph load events FILE`.")
    if not (model.products.rows_of(graph.products) >= 0).any():
        raise ModelError("The model knows none of this shop's products; train one here with `cartgraph run`.")
