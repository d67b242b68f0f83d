"""Reads the graph from Neo4j into arrays: all of it, or some customers' histories."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.runtime.memory import require_memory
from cartgraph.core.runtime.progress import progress, spinner
from cartgraph.core.vocabulary import EVENT_NAMES, LABELS, NEVER, RESULT_TYPES, STORED_EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore import graph_counts, schema
from cartgraph.graphstore.connection.store import Store, pages

# A page comes back as one record. Customers' pages are smaller because each may own thousands of edges.
PRODUCTS_A_PAGE = 20_000
CUSTOMERS_A_PAGE = 2_000
BYTES_AN_EDGE = 500  # at the peak, while ids are still text
BYTES_KEPT = 250  # an edge, afterwards

T = TypeVar("T")


def read_graph(store: Store, customers: Sequence[str] | None = None, known: pd.DataFrame | None = None) -> Graph:
    """Read all loaded events, products and triples into a `Graph`. Published lists are left out.

    Given `customers`, only their events are read. `known` may then hold the other customers' events, in the columns
    that `Graph.from_frames` takes.
    """
    schema.require_whole(store)
    edges = graph_counts.count_event_edges(store)
    require_memory(
        edges * BYTES_AN_EDGE,
        f"Reading {edges:,} edges",
        "lower page_cache_mb and heap_mb under [database], or use a larger machine",
    )
    if customers is None:
        with spinner("Listing customers"):
            customers = read_ids(store, "Customer")
    found = _read_in_pages("Reading events", customers, CUSTOMERS_A_PAGE, partial(_read_event_page, store))
    products = _read_in_pages(
        "Reading products", read_ids(store, "Product"), PRODUCTS_A_PAGE, partial(_read_product_page, store)
    )
    with spinner("Arranging the graph"):
        triples = pd.concat([pd.DataFrame(columns=TRIPLE_COLUMNS), *_read_triples(store)], ignore_index=True)
        schema.require_whole(store)  # a restore may have begun meanwhile
        events = (
            _join_event_pages(found)
            if known is None
            else pd.concat([known, _join_event_pages(found)], ignore_index=True)
        )
        return Graph.from_frames(events, pd.concat(products, ignore_index=True), triples)


def read_products(store: Store, ids: Sequence[str]) -> Graph:
    """Read a graph of just these products, with their attributes and no events."""
    products = _read_in_pages("Reading products", ids, PRODUCTS_A_PAGE, partial(_read_product_page, store))
    triples = [
        tuple(record)
        for page in pages(ids, PRODUCTS_A_PAGE)
        for record in store.read(query("read/product_triples"), ids=page, labels=list(LABELS))
    ]
    no_events = pd.DataFrame(columns=["customer_id", "product_id"])
    return Graph.from_frames(no_events, pd.concat(products), pd.DataFrame(triples, columns=TRIPLE_COLUMNS))


def read_stamps(store: Store) -> pd.Series:
    """Return a number for each customer, by id, that changes whenever their events do."""
    ids: list[str] = []
    stamps: list[int] = []
    with spinner("Listing customers"):
        while (page := store.read(query("read/stamps"), after=ids[-1] if ids else "", size=200_000)[0])["ids"]:
            ids += page["ids"]
            stamps += page["stamps"]
    return pd.Series(stamps, pd.Index(ids, dtype=object), np.int64)


def read_histories(store: Store, customers: Sequence[str]) -> Histories:
    """Read the histories of these distinct customers, without refunded purchases. An unknown customer's is empty."""
    found = _read_in_pages("Reading events", customers, CUSTOMERS_A_PAGE, partial(_read_event_page, store))
    return Histories.from_frame(_join_event_pages(found), customers)


def read_ids(store: Store, label: str) -> list[str]:
    """Return the ids of all the nodes of a label, in order."""
    ids: list[str] = []
    while page := store.read(query("read/ids", Label=label), after=ids[-1] if ids else "", size=200_000)[0]["ids"]:
        ids += page
    return ids


def _read_in_pages(title: str, ids: Sequence[str], size: int, read: Callable[[Sequence[str]], T]) -> list[T]:
    """Call `read` on each page of `size` ids, and return the results in order."""
    if len(ids) <= size:
        return [read(ids)]
    found = []
    # Two at a time, so that the server reads one page while Python unpacks another.
    with progress(title, -(-len(ids) // size)) as advance, ThreadPoolExecutor(2) as pool:
        for page in pool.map(read, pages(ids, size)):
            found.append(page)
            advance(1)
    return found


def _join_event_pages(found: list[dict[str, Any]]) -> pd.DataFrame:
    """Join pages of event columns into one frame, emptying them to save memory.

    Rows with the same product share one Python string, and each session id is replaced by its rank.
    """
    products, sessions = (
        pa.chunked_array([page.pop(name) for page in found]).combine_chunks().dictionary_encode()
        for name in ("product_id", "session_id")
    )
    columns = {name: np.concatenate([page.pop(name) for page in found]) for name in list(found[0])}
    columns["product_id"] = products.dictionary.to_numpy(zero_copy_only=False)[products.indices.to_numpy()]
    ranks = np.append(pc.rank(sessions.dictionary).to_numpy(), np.nan)
    columns["session_id"] = ranks[sessions.indices.fill_null(-1).to_numpy()]
    series = {name: pd.Series(column, dtype=column.dtype, copy=False) for name, column in columns.items()}
    return pd.DataFrame(series, copy=False)


def _read_event_page(store: Store, customers: Sequence[str]) -> dict[str, Any]:
    """Read these customers' events as columns, with one row for each event."""
    [edges] = store.read(query("read/events"), ids=customers)
    sizes = np.fromiter(map(len, edges["times"]), np.int64)

    def spread(key: str, default: object, dtype: type) -> np.ndarray:
        """Flatten one list for each relationship into one value for each event, with `default` for a missing list."""
        values: np.ndarray = np.full(sizes.sum(), default, dtype)
        values[np.repeat(np.fromiter(map(bool, edges[key]), bool), sizes)] = list(chain.from_iterable(edges[key]))
        return values

    def repeated(key: str, dtype: type) -> np.ndarray:
        """Repeat each relationship's one value for each of its events."""
        return np.repeat(np.array(edges[key], dtype), sizes)

    person, price = repeated("people", np.int64), spread("prices", np.nan, np.float32)
    sessions = spread("sessions", "", object)
    return {
        "customer_id": np.array(customers, object)[person],
        "product_id": pa.array(repeated("products", object), pa.large_string()),
        "event": np.array(EVENT_NAMES, object)[repeated("kinds", np.int64)],
        "session_id": pa.array(sessions, pa.large_string(), mask=sessions == ""),
        "time": spread("times", 0, np.int64),
        "quantity": spread("quantities", 1, np.float32),
        "price": np.where(price < 0, np.nan, price),
        "undone": spread("undone", NEVER, np.int64),
        "guest": np.isin(person, edges["guests"]),
    }


def _read_product_page(store: Store, ids: Sequence[str]) -> pd.DataFrame:
    """Read these products' attributes as a DataFrame, with NaN for an unknown price."""
    products = pd.DataFrame(dict(store.read(query("read/products"), ids=ids)[0]))
    return products.assign(price=products["price"].where(products["price"] >= 0))


def _read_triples(store: Store) -> Iterator[pd.DataFrame]:
    """Yield every fact that is not an event, in one frame for each predicate and pair of labels."""
    others = {*STORED_EVENT_TYPES, *RESULT_TYPES}
    for predicate in sorted(set(store.read(query("read/types"))[0]["types"]) - others):
        for group in store.read(query("read/triples", TYPE=predicate), labels=list(LABELS)):
            yield pd.DataFrame({**dict(group), "predicate": predicate})
