"""Replaces the published lists while shops read them, by keeping versions side by side.

A list is a set of edges from its owner: a customer, a product, a category or the shop. Readers use only the edges whose
`version` equals the owner's. So a publish writes the new edges, changes ("flips") each owner's version, pauses for
readers, and then deletes the old edges.

Neo4j is read-committed, so no single transaction could hide the swap. A list's version is a hash of what it holds,
scores aside. A list that has not changed therefore keeps its version, and is not written again.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from cartgraph.core.runtime.progress import progress, spinner
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.lists.list_reader import Publication
from cartgraph.graphstore.lists.withholding import withhold_blocked

# The labels that own lists, and the types of those lists.
LIST_TYPES = {
    "Customer": ("RECOMMENDED",),
    "Product": ("SIMILAR_TO", "BOUGHT_WITH", "VIEWED_WITH"),
    "Category": ("BEST_SELLER", "TRENDING"),
    "Cartgraph": ("BEST_SELLER", "TRENDING"),
}
DERIVED_TYPES = {"BOUGHT_WITH": "ALSO_BOUGHT", "VIEWED_WITH": "ALSO_VIEWED"}
DERIVED_PER_PRODUCT = 3

REASON_COLUMNS = ["reason", "reason_code", "reason_template", "reason_product"]

EDGES_PER_BATCH = 20_000
OWNERS_PER_BATCH = 1000
BYTES_PER_EDGE = 400  # in the store and its log


@dataclass(frozen=True)
class Change:
    """The difference between the new lists of one label's nodes and their published lists."""

    rows: pd.DataFrame  # those of the lists to write, with their `version`
    versions: dict[str, int | None]  # the owners to flip; None for one that has no list any more
    replaced: list[str]  # those of them that have old edges
    owners: list[str]  # all that have a list, or had one


def replace_lists(
    store: Store,
    lists: Mapping[str, pd.DataFrame],
    publication: Publication,
    pause: float,
    remembered: int = 2,
    untouched: Collection[str] = (),
) -> dict[str, Change]:
    """Replace the published lists, and return what changed for each label. Call it under the writers' lock.

    `lists` maps the owners' label to a table of `owner`, `type`, `product`, `rank` and `score`. The customers' table
    also has `bought` and `REASON_COLUMNS`. A list's rows are adjacent and in order. The `untouched` customers keep
    their lists; any other owner that has no rows loses its list.

    Old edges stay for `pause` seconds, for queries that are still reading them. The graph keeps the last `remembered`
    models' versions, for a rollback.
    """
    withhold_blocked(store)
    if interrupted := store.write(query("publish/begin"))[0]["interrupted"]:
        time.sleep(pause)
        for label, types in LIST_TYPES.items():
            _delete_stale_edges(store, label, store.read(query("publish/stale", Label=label, TYPES=types))[0]["owners"])

    with spinner("Comparing lists"):
        changes = {
            label: _compare_with_published(
                rows, publication.model, published_versions(store, label, untouched if label == "Customer" else ())
            )
            for label, rows in lists.items()
        }
    edges = sum(len(change.rows) for change in changes.values())
    store.require_space(edges * BYTES_PER_EDGE)
    with progress("Writing lists", edges) as advance:
        for label, change in changes.items():
            _write_edges(store, label, change.rows, publication.model, advance)

    # Customers last: their lists' reasons rest on the products' edges.
    with progress("Switching to the new lists", sum(len(change.versions) for change in changes.values())) as advance:
        for label, change in reversed(changes.items()):
            _set_versions(store, label, change.versions, advance)
    store.write(query("publish/announce"), publication=asdict(publication))
    flipped = time.monotonic()

    if products := changes.get("Product"):
        _write_derived_facts(store, products.owners if interrupted else list(products.versions))
    if any(change.replaced for change in changes.values()):
        time.sleep(max(flipped + pause - time.monotonic(), 0))
        for label, change in changes.items():
            _delete_stale_edges(store, label, change.replaced)
    store.write(query("publish/finish"), remembered=remembered)
    return changes


def add_lists(store: Store, label: str, rows: pd.DataFrame, model: str) -> None:
    """Publish the lists of owners that have none, between two publishes. Call it under the writers' lock."""
    change = _compare_with_published(rows, model, {})
    # With no old list to keep serving, the version can be set first, so a kill between the steps leaves no stray edges.
    with progress("Writing new products' lists", len(change.versions) + len(rows)) as advance:
        _set_versions(store, label, change.versions, advance)
        _write_edges(store, label, change.rows, model, advance)


def published_versions(store: Store, label: str, but: Collection[str] = ()) -> dict[str, int]:
    """Return the published list's version for each node of this label, by id, leaving out the ids in `but`."""
    versions = dict(zip(*store.read(query("publish/versions", Label=label, TYPES=LIST_TYPES[label]))[0], strict=True))
    for owner in but:
        versions.pop(owner, None)
    return versions


def unlisted_products(store: Store) -> list[str]:
    """Return the products that have no lists, although the catalogue describes them."""
    return store.read(query("publish/unlisted_products"))[0]["ids"]


def replace_associations(store: Store, rules: pd.DataFrame) -> None:
    """Replace the association rules between categories.

    `rules` has the columns `source`, `target`, `support`, `confidence` and `degree`.
    """
    store.write(query("publish/associate"), rules=rules.to_dict("records"))


def _compare_with_published(rows: pd.DataFrame, model: str, old: dict[str, int]) -> Change:
    """Hash each new list into its version, and compare that with the version that its owner has published."""
    owner, owners = pd.factorize(rows["owner"])
    hashes = pd.util.hash_pandas_object(rows.drop(columns=["owner", "score"]).assign(model=model), index=False)
    sums = np.zeros(len(owners), np.uint64)
    np.add.at(sums, owner, hashes.to_numpy())
    version = (sums >> 11).astype(np.int64)  # 53 bits, which JavaScript's numbers hold exactly
    new = dict(zip(owners, version.tolist(), strict=True))
    flips = {id: new.get(id) for id in new | old if new.get(id) != old.get(id)}
    changed = np.fromiter((id in flips for id in new), bool, len(new))
    return Change(
        rows.assign(version=version[owner])[changed[owner]], flips, [id for id in flips if id in old], list(new | old)
    )


def _write_edges(store: Store, label: str, rows: pd.DataFrame, model: str, advance: Callable[[int], None]) -> None:
    """Create the edges of these rows, under the rows' versions."""
    for type, of_type in rows.groupby("type"):
        for batch in _batches(of_type):
            store.write(query("publish/write", Label=label, TYPE=type), model=model, **batch)
            advance(len(batch["score"]))


def _set_versions(store: Store, label: str, versions: Mapping[str, int | None], advance: Callable[[int], None]) -> None:
    """Set each owner's `version`, which switches readers to the edges that have that version."""
    for owners in pages(list(versions), EDGES_PER_BATCH):
        store.write(query("publish/flip", Label=label), owners=owners, versions=[versions[owner] for owner in owners])
        advance(len(owners))


def _batches(rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield the parameters of write.cypher for batches of whole lists, of about `EDGES_PER_BATCH` rows each."""
    start = np.arange(len(rows)) - rows["rank"].to_numpy() + 1
    for _, batch in rows.groupby(start // EDGES_PER_BATCH):
        starts = np.flatnonzero(batch["rank"] == 1)
        product, products = pd.factorize(batch["product"])
        reason, reasons = _distinct_reasons(batch) if "reason" in batch else (None, None)
        yield {
            "owners": batch["owner"].iloc[starts],
            "versions": batch["version"].iloc[starts],
            "starts": np.append(starts, len(batch)),
            "products": products,
            "product": product,
            "reasons": reasons,
            "reason": reason,
            "score": batch["score"],
            "bought": batch.get("bought"),
        }


def _distinct_reasons(rows: pd.DataFrame) -> tuple[np.ndarray, list[list[str | None]]]:
    """Dictionary-encode the rows' reasons: return each row's index, and the distinct values of `REASON_COLUMNS`.

    A reason that names no product is stored without its template.
    """
    reason = rows.groupby(REASON_COLUMNS, sort=False, dropna=False).ngroup().to_numpy()
    distinct = rows[REASON_COLUMNS].to_numpy(object)[np.unique(reason, return_index=True)[1]].tolist()
    return reason, [one if isinstance(one[-1], str) else [*one[:2], None, None] for one in distinct]


def _write_derived_facts(store: Store, products: Sequence[str]) -> None:
    """Copy these products' top BOUGHT_WITH and VIEWED_WITH edges to ALSO_BOUGHT and ALSO_VIEWED, marked `derived`."""
    with progress("Linking partners", len(products) * len(DERIVED_TYPES)) as advance:
        for owners in pages(products, 5 * OWNERS_PER_BATCH):
            for partner, fact in DERIVED_TYPES.items():
                store.write(
                    query("publish/derive", PARTNER=partner, FACT=fact), owners=owners, most=DERIVED_PER_PRODUCT
                )
                advance(len(owners))


def _delete_stale_edges(store: Store, label: str, owners: Sequence[str]) -> None:
    """Delete these owners' list edges whose version is no longer the owner's."""
    with progress("Deleting old lists", len(owners)) as advance:
        for page in pages(owners, OWNERS_PER_BATCH):
            store.write(query("publish/clear", Label=label, TYPES=LIST_TYPES[label]), owners=page)
            advance(len(page))
