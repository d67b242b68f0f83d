"""Erase customers from the graph and from the home's files."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of, stored_ids
from cartgraph.core.spreadsheet import unescape_formula
from cartgraph.graphstore import aliases
from cartgraph.graphstore.administration import erasure
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers import load_markers
from cartgraph.shop.identity.anonymise import anonymise_forgotten
from cartgraph.shop.ingest.fact_writers.event_writer import forget_repeats
from cartgraph.shop.model_store import CACHE_FOLDER, ModelStore
from cartgraph.shop.serving.requests import OneOrMany, as_list
from cartgraph.shop.workspace import Workspace

# The home's own tables, and the column of each that can hold a customer's id.
TABLES = {"reports/skipped-*.csv": "value", "simulated/*.csv": "customer_id"}


@dataclass(frozen=True)
class Forgotten:
    """The result of `forget`: how many ids later loads will skip, and how many customers were erased."""

    ids: int  # with their aliases; no later load stores any of them
    customers: int  # that the graph held


def forget(workspace: Workspace, customers: OneOrMany) -> Forgotten:
    """Permanently erase customers, under all their aliases, and return the counts.

    docs/operating.md lists the copies of their data that this cannot reach.
    """
    typed = [text for one in as_list(customers) if (text := str(one).strip())]
    if not typed:
        raise InputError("There is nobody to forget; give at least one customer's id.")
    store, key = workspace.store, key_of(workspace.home)
    with store.writing("forget"):
        load_markers.require_key(store, key())
        return erase_everywhere(workspace, stored_ids(typed, key), typed)


def erase_everywhere(workspace: Workspace, stored: list[str], typed: Collection[str] = ()) -> Forgotten:
    """Erase customers from the graph, the saved models and the home's CSV files, and return the counts.

    `stored` has their ids as the graph holds them, and `typed` as the user gave them, before hashing. The CSV files may
    hold either. Call it under the writers' lock.
    """
    store, key = workspace.store, key_of(workspace.home)
    ids = _with_aliases(store, stored)
    forget_repeats(store, sorted(ids))
    erased = erasure.erase(store, key, sorted(ids))
    with suppress(FileNotFoundError):
        shutil.rmtree(workspace.home / CACHE_FOLDER)
    model_store = ModelStore(workspace.home)
    model_store.drop_drafts(older_than=0)
    for version in model_store.versions():
        anonymise_forgotten(workspace, version)
    spellings = {text.casefold() for text in typed if "@" in text} | {*typed, *ids}
    for pattern, column in TABLES.items():
        for path in workspace.home.glob(pattern):
            _drop_rows(path, column, spellings)
    return Forgotten(len(ids), erased)


def _with_aliases(store: Store, ids: list[str]) -> set[str]:
    """Return these customer ids, their canonical ids, and every alias that leads to any of them.

    That includes an alias that another customer shares.
    """
    earlier = defaultdict(list)
    for alias, id in aliases.connected(store, "customer", ids):
        earlier[id].append(alias)
    found = fresh = {*ids, *aliases.resolve(store, "customer", ids)}
    while fresh := {alias for id in fresh for alias in earlier[id]} - found:
        found = found | fresh
    return found


def _drop_rows(path: Path, column: str, ids: Collection[str]) -> None:
    """Rewrite a CSV file without the rows whose `column` holds one of `ids`. E-mail addresses match in any case."""
    draft = path.with_suffix(".part")
    with path.open(encoding="utf-8", newline="") as old, draft.open("w", encoding="utf-8", newline="") as new:
        rows, writer = csv.DictReader(old), csv.writer(new)
        writer.writerow(rows.fieldnames or ())
        for row in rows:
            cell = unescape_formula(row.get(column) or "")
            if cell not in ids and ("@" not in cell or cell.casefold() not in ids):
                writer.writerow(row.values())
    draft.replace(path)
