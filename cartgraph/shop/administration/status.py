"""What the graph holds, and which model is published."""

from dataclasses import dataclass
from typing import Any

from cartgraph.core.times import iso
from cartgraph.graphstore import event_totals, graph_counts
from cartgraph.graphstore.connection.lock import holder
from cartgraph.graphstore.shop_state import read_state
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class PublishedModel:
    """The model whose lists are being served."""

    model: str
    version: str
    published: str  # ISO 8601, UTC
    age_seconds: int
    trained: str | None  # None when the model is in another home
    backtest: dict[str, Any]  # model name -> metric name -> value; empty unless `run` trained it
    kinds: dict[str, Any]  # kind of list -> its score against its best baseline, in the same backtest


@dataclass(frozen=True)
class Status:
    """A summary of the shop: what its graph holds, which model is published, and which job is running."""

    home: str
    database: str
    simulated: bool  # whether this is the demo's shop
    nodes: dict[str, int]  # by label
    relationships: dict[str, int]  # by type
    events: dict[str, int]  # by kind, less refunded purchases
    latest_event: str | None
    published: PublishedModel | None
    last_trained: str | None  # a model's version
    writer: str | None  # who holds the writers' lock
    unfinished: str | None  # "publish" or "restore", when one is under way or was cut short


def status(workspace: Workspace) -> Status:
    """Return the graph's counts, the published model with its age and backtest, and any running job."""
    store, model_store = workspace.store, ModelStore(workspace.home)
    state, versions = read_state(store), model_store.versions()
    published = None
    if version := state.model_version:
        record = model_store.record(version) if version in versions else None
        trained, backtest, kinds = (record.trained, record.backtest, record.kinds) if record else (None, {}, {})
        age = state.now - state.published
        published = PublishedModel(state.model, version, iso(1000 * state.published), age, trained, backtest, kinds)
    events, latest_event = event_totals.read_totals(store)
    return Status(
        home=str(workspace.home),
        database=store.name,
        simulated=state.simulated is not None,
        nodes=graph_counts.count_nodes(store),
        relationships=graph_counts.count_relationships(store),
        events=events,
        latest_event=None if latest_event is None else iso(latest_event),
        published=published,
        last_trained=versions[-1] if versions else None,
        writer=holder(store),
        unfinished="restore" if state.restoring else "publish" if state.publishing else None,
    )
