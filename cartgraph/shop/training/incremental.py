"""The incremental nightly run: read only the customers whose events changed, and rank only the lists that are stale.

After each `run`, the graph that it published from is kept in the home's cache. The next run compares with it. The
cache belongs to one publication, so anything else that publishes, such as a rollback or a restore, invalidates it.
"""

import math
import shutil
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cartgraph.core.data import storage
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.core.errors import ModelError
from cartgraph.core.runtime.progress import log
from cartgraph.core.vocabulary import DAY, EVENT_NAMES
from cartgraph.graphstore import graph_reader
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.shop_state import read_state
from cartgraph.lists.product_index import ProductIndex
from cartgraph.shop.ingest.identify import forgotten_among
from cartgraph.shop.model_store import CACHE_FOLDER
from cartgraph.shop.published_model import PublishedModel
from cartgraph.shop.training.publish import PartialRefresh
from cartgraph.shop.workspace import Workspace

CACHE_FORMAT = 1
ROTATION_DAYS = 7  # every list is ranked again at least this often
MIN_ROTATED = 1000  # lists a night, so that in a small shop none is ever stale
MAX_CATALOGUE_CHANGE = 0.05  # if a larger share of the products is new or back on sale, every list is ranked again


@dataclass(frozen=True, eq=False)
class _LastRun:
    """The cache that the previous run left: the graph that it read, and what it published from it."""

    graph: Graph
    stamps: np.ndarray  # a number for each of the graph's customers, which changes when their events do
    index: ProductIndex
    settings: dict[str, Any]  # those that shape stored lists
    rotation: float  # from 0 to 1: the place in the rotation of the oldest lists
    time: float  # in seconds since 1970


class IncrementalNight:
    """The incremental state of one `run`.

    It reads the graph with the help of the previous run's cache, decides which lists to rank again, and saves the cache
    for the next run.
    """

    def __init__(self, workspace: Workspace, use_cache: bool) -> None:
        self._workspace = workspace
        self._last = _open_cache(workspace) if use_cache else None
        self._rotation = 0.0

    def discard_cache(self) -> bool:
        """Read and rank everything from now on. Returns whether the cache was in use."""
        last, self._last = self._last, None
        return last is not None

    def read_graph(self) -> Graph:
        """Return the whole graph, taking from the cache the events of the customers who have not changed."""
        store, last = self._workspace.store, self._last
        # The stamps are read first, so a customer who changes meanwhile is read again the next night.
        self._stamps = graph_reader.read_stamps(store)
        if last is None:
            return graph_reader.read_graph(store, list(self._stamps.index))
        old = last.graph
        unchanged = self._stamps_of(old.customers) == last.stamps  # [old customers]
        # Events move when their product is merged into another.
        gone = Ids(graph_reader.read_ids(store, "Product")).rows_of(old.products) < 0
        unchanged[old.log.person[gone[old.log.product]]] = False
        self._changed = Ids(self._stamps.index.difference(old.customers[unchanged]))
        log.info("Reading the events of the %s customers who changed since the last run", f"{len(self._changed):,}")
        return graph_reader.read_graph(store, list(self._changed), _event_table(old, unchanged))

    def refresh(self, graph: Graph) -> PartialRefresh | None:
        """Return the customers and products whose lists to rank again, or None for all of them.

        They are those that changed, and a rotating share of the others, so that each list is ranked every
        ROTATION_DAYS.
        """
        last = self._last
        if last is None or last.settings != _list_settings(self._workspace):
            return None
        old_row = last.graph.products.rows_of(graph.products)
        was_available = np.append(last.graph.catalogue.available, False)[old_row]
        if np.mean(graph.catalogue.available & ~was_available) > MAX_CATALOGUE_CHANGE:
            return None

        days = max((graph.now - last.graph.now) / DAY, (time.time() - last.time) / 86_400)
        share = max(math.ceil(days - 0.1), 1) / ROTATION_DAYS  # a day and a few minutes is a day
        self._rotation = (last.rotation + min(share, 1)) % 1

        def due(ids: Ids) -> np.ndarray:
            """Return a mask of the ids whose turn it is in the rotation. An id's hash fixes its place there."""
            place = pd.util.hash_array(ids.values, hash_key="list rotation 01", categorize=False) / 2**64
            return (place - last.rotation) % 1 <= max(share, MIN_ROTATED / len(ids))

        customers = due(graph.customers) | (self._changed.rows_of(graph.customers) >= 0)
        changed_products = _product_hashes(graph) != np.append(_product_hashes(last.graph), np.uint64(0))[old_row]
        return PartialRefresh(Ids(graph.customers[customers]), due(graph.products) | changed_products, last.index)

    def save(self, graph: Graph) -> None:
        """Cache the graph that was just published from, for the next run. Call it under the writers' lock."""
        workspace = self._workspace
        shutil.rmtree(workspace.home / CACHE_FOLDER, ignore_errors=True)
        if forgotten_among(workspace, graph.customers):
            return  # the graph in memory has a customer who has been forgotten since
        folder = workspace.home / CACHE_FOLDER / list_reader.published(workspace.store).evidence
        parts = {"stamps": self._stamps_of(graph.customers), "rotation": self._rotation, "time": time.time()}
        try:
            graph.save(folder)
            storage.save(folder, "run", CACHE_FORMAT, parts | {"settings": _list_settings(workspace)})
        except (ModelError, OSError) as error:
            log.warning("The next run will read the whole graph, since it could not be cached: %s", error)

    def _stamps_of(self, customers: Ids) -> np.ndarray:
        """Return these customers' stamps, which are numbers that change whenever their events do.

        A customer who did not exist when the stamps were read gets a value that matches no real stamp.
        """
        return self._stamps.reindex(customers.values, fill_value=np.iinfo(np.int64).min).to_numpy(np.int64)


def _open_cache(workspace: Workspace) -> _LastRun | None:
    """Return what the last run left, unless it is missing, damaged or of another publication."""
    if read_state(workspace.store).publishing:
        return None
    publication = list_reader.published(workspace.store)
    folder = workspace.home / CACHE_FOLDER / publication.evidence
    try:
        parts = storage.load(folder, "run", CACHE_FORMAT)
        return _LastRun(Graph.load(folder), index=PublishedModel(workspace.home, publication).index, **parts)
    except ModelError:
        return None


def _list_settings(workspace: Workspace) -> dict[str, Any]:
    """Return the settings that shape stored lists, as JSON data, to compare between runs."""
    return workspace.settings.model_dump(mode="json", include={"publish", "reasons"})


def _event_table(graph: Graph, customers: np.ndarray) -> pd.DataFrame:
    """Return the events of the customers in this mask, in the columns that `Graph.from_frames` takes."""
    log = graph.log[customers[graph.log.person]]
    columns = {
        "customer_id": graph.customers[log.person],
        "product_id": graph.products[log.product],
        "event": np.array(EVENT_NAMES, object)[log.kind],
        "session_id": np.where(log.session < 0, np.nan, log.session),
        "guest": graph.guest[log.person],
        **{name: getattr(log, name) for name in ("time", "quantity", "price", "undone")},
    }
    return pd.DataFrame({name: pd.Series(column, dtype=column.dtype) for name, column in columns.items()})


def _product_hashes(graph: Graph) -> np.ndarray:
    """Hash what each product's lists mostly depend on: its catalogue entry, its triples and its latest event."""
    width, triples = len(graph.products), graph.triples[graph.triples.subject < len(graph.products)]
    objects = np.concatenate([graph.products.values, graph.entities.values, graph.customers.values])[triples.object]
    attributes, latest = np.zeros(width, np.uint64), np.full(width, np.iinfo(np.int64).min)
    np.add.at(attributes, triples.subject, pd.util.hash_array(objects))
    np.maximum.at(latest, graph.events.product, graph.events.time)
    table = pd.DataFrame(graph.catalogue.arrays() | {"attributes": attributes, "latest": latest})
    return pd.util.hash_pandas_object(table, index=False).to_numpy()
