"""Erase customers from the graph and from the home's files."""

import csv
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of, stored_ids
from cartgraph.core.spreadsheet import revived
from cartgraph.graphstore import aliases, counting, forgetting
from cartgraph.graphstore.loading import marks
from cartgraph.graphstore.store import Store
from cartgraph.shop.archive import Archive
from cartgraph.shop.asking import Several, several
from cartgraph.shop.workspace import Workspace

# The home's own tables, and the column of each that can hold a customer's id.
TABLES = {"reports/skipped-*.csv": "value", "simulated/*.csv": "customer_id"}


@dataclass(frozen=True)
class Forgotten:
    ids: int  # with their aliases; no later load stores any of them
    customers: int  # that the graph held


def forget(workspace: Workspace, customers: Several) -> Forgotten:
    """Erase customers, under all their aliases, for good. docs/operating.md says what this cannot reach."""
    typed = [text for one in several(customers) if (text := str(one).strip())]
    if not typed:
        raise InputError("There is nobody to forget; give at least one customer's id.")
    store, key = workspace.store, key_of(workspace.home)
    with store.writing("forget"):
        marks.require_key(store, key())
        ids = _with_aliases(store, stored_ids(typed, key))
        erased = forgetting.erase(store, key, sorted(ids))
        archive = Archive(workspace.home)
        archive.drop_drafts(older_than=0)
        for version in archive.versions():
            unname_forgotten(workspace, version)
        spellings = {text.casefold() for text in typed if "@" in text} | {*typed, *ids}
        for pattern, column in TABLES.items():
            for path in workspace.home.glob(pattern):
                _drop_rows(path, column, spellings)
    return Forgotten(len(ids), erased)


def unname_forgotten(workspace: Workspace, version: str) -> None:
    """Take every forgotten id out of a saved model, which may have been trained before they were, or elsewhere."""
    store, key = workspace.store, key_of(workspace.home)
    if counting.count(store, "Forgotten"):
        Archive(workspace.home).unname(version, lambda ids: forgetting.forgotten(store, key, ids))


def _with_aliases(store: Store, ids: list[str]) -> set[str]:
    """The people, and every id that leads to one of them, even if it leads to someone else too."""
    earlier = defaultdict(list)
    for alias, id in aliases.connected(store, "customer", ids):
        earlier[id].append(alias)
    found = fresh = {*ids, *aliases.resolved(store, "customer", ids)}
    while fresh := {alias for id in fresh for alias in earlier[id]} - found:
        found = found | fresh
    return found


def _drop_rows(path: Path, column: str, ids: Collection[str]) -> None:
    draft = path.with_suffix(".part")
    with path.open(encoding="utf-8", newline="") as old, draft.open("w", encoding="utf-8", newline="") as new:
        rows, writer = csv.DictReader(old), csv.writer(new)
        writer.writerow(rows.fieldnames or ())
        for row in rows:
            cell = revived(row.get(column) or "")
            if cell not in ids and ("@" not in cell or cell.casefold() not in ids):
                writer.writerow(row.values())
    draft.replace(path)
