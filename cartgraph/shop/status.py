"""What the graph holds, and which model is published."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cartgraph.graphstore import counting
from cartgraph.graphstore.lock import holder
from cartgraph.shop.archive import Archive
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class PublishedModel:
    model: str
    version: str
    published: str  # ISO 8601, UTC
    age_seconds: int
    trained: str | None  # None when the model is in another home
    backtest: dict[str, Any]  # model name -> metric name -> value; empty unless `run` trained it


@dataclass(frozen=True)
class Status:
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
    """Counts, and the published model with its age and its backtest."""
    store, archive = workspace.store, Archive(workspace.home)
    shop, versions = counting.claim_properties(store), archive.versions()
    published = None
    if version := shop.get("model_version"):
        record = archive.record(version) if version in versions else None
        trained, backtest = (record.trained, record.backtest) if record else (None, {})
        age = shop["now"] - shop["published"]
        published = PublishedModel(shop["model"], version, _iso(shop["published"]), age, trained, backtest)
    events, latest_event = counting.count_events(store)
    return Status(
        home=str(workspace.home),
        database=store.name,
        simulated="simulated" in shop,
        nodes=counting.count_nodes(store),
        relationships=counting.count_relationships(store),
        events=events,
        latest_event=None if latest_event is None else _iso(latest_event),
        published=published,
        last_trained=versions[-1] if versions else None,
        writer=holder(store),
        unfinished="restore" if shop.get("restoring") else "publish" if shop.get("publishing") else None,
    )


def _iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
