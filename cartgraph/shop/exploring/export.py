"""Exports the whole graph as a snapshot, as triples or as GraphML. `Shop`'s methods describe the formats."""

import csv
import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, groupby
from pathlib import Path
from typing import IO

from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import progress
from cartgraph.core.spreadsheet import escape_formula
from cartgraph.core.vocabulary import RESULT_TYPES
from cartgraph.graphstore import graph_counts, schema
from cartgraph.graphstore.exploring import export_streams
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.shop.exploring.graphml import graphml
from cartgraph.shop.workspace import Workspace


def export_snapshot(workspace: Workspace, folder: str | os.PathLike[str]) -> int:
    """Save the graph's arrays in a folder, and return the number of events."""
    _require_graph(workspace)
    graph = read_graph(workspace.store)
    graph.save(Path(folder))
    return len(graph.log)


def export_triples(workspace: Workspace, path: str | os.PathLike[str]) -> int:
    """Stream every loaded fact and event to a CSV file, and return the number of rows."""
    _require_graph(workspace)
    rows, store = 0, workspace.store
    facts = sum(edges for type, edges in graph_counts.count_relationships(store).items() if type not in RESULT_TYPES)
    with _atomic_write(Path(path)) as file, progress("Writing triples", facts) as advance:
        writer = csv.writer(file)
        writer.writerow(export_streams.TRIPLE_COLUMNS + export_streams.EVENT_COLUMNS)
        for _, rows_of_edge in groupby(export_streams.all_triples(store), lambda row: row[:3]):
            for row in rows_of_edge:
                writer.writerow(escape_formula(cell, is_id=True) if isinstance(cell, str) else cell for cell in row)
                rows += 1
            advance(1)
    return rows


def export_graphml(workspace: Workspace, path: str | os.PathLike[str]) -> int:
    """Stream the facts and the published lists to a GraphML file, and return the number of edges."""
    _require_graph(workspace)
    store, counter = workspace.store, count()
    edges = (edge for edge, _ in zip(export_streams.all_edges(store), counter, strict=False))
    with _atomic_write(Path(path)) as file, progress("Writing GraphML", graph_counts.size(store)) as advance:
        for line in graphml(export_streams.all_vertices(store), edges):
            file.write(line)
            advance(1)
    return next(counter)


def _require_graph(workspace: Workspace) -> None:
    """Raise InputError if the graph is empty."""
    if schema.is_empty(workspace.store):
        raise InputError("The graph is empty, so there is nothing to export; start with `cartgraph load events FILE`.")


@contextmanager
def _atomic_write(path: Path) -> Iterator[IO[str]]:
    """Open a temporary file that replaces `path` when it is complete, so a failed export leaves the previous one."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file; name the file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with (gzip.open if path.suffix == ".gz" else open)(temporary, "wt", encoding="utf-8", newline="") as file:
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
