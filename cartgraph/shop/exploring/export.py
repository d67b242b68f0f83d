"""Write the graph out for other machines and tools."""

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
    """Save the graph's arrays for `train(snapshot=...)` on a machine with no Neo4j. Returns the number of events."""
    _require_graph(workspace)
    graph = read_graph(workspace.store)
    graph.save(Path(folder))
    return len(graph.log)


def export_triples(workspace: Workspace, path: str | os.PathLike[str]) -> int:
    """Write every loaded fact as a row of a CSV file, gzipped if its name ends in .gz. Returns the number of rows.

    `load_triples` takes the facts back, and `load_events` the events; docs/browser.md has the commands.
    """
    _require_graph(workspace)
    rows, store = 0, workspace.store
    facts = sum(edges for type, edges in graph_counts.count_relationships(store).items() if type not in RESULT_TYPES)
    with _replacing(Path(path)) as file, progress("Writing triples", facts) as advance:
        writer = csv.writer(file)
        writer.writerow(export_streams.TRIPLE_COLUMNS + export_streams.EVENT_COLUMNS)
        for _, of_one_edge in groupby(export_streams.all_triples(store), lambda row: row[:3]):
            for row in of_one_edge:
                writer.writerow(escape_formula(cell, is_id=True) if isinstance(cell, str) else cell for cell in row)
                rows += 1
            advance(1)
    return rows


def export_graphml(workspace: Workspace, path: str | os.PathLike[str]) -> int:
    """Write the facts and the published lists as GraphML, gzipped if the name ends in .gz. Returns the edges' count."""
    _require_graph(workspace)
    store, counter = workspace.store, count()
    edges = (edge for edge, _ in zip(export_streams.all_edges(store), counter, strict=False))
    with _replacing(Path(path)) as file, progress("Writing GraphML", graph_counts.size(store)) as advance:
        for line in graphml(export_streams.all_vertices(store), edges):
            file.write(line)
            advance(1)
    return next(counter)


def _require_graph(workspace: Workspace) -> None:
    if schema.is_empty(workspace.store):
        raise InputError("The graph is empty, so there is nothing to export; start with `cartgraph load events FILE`.")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[str]]:
    """A file that takes its name once it is whole, so a failed export leaves the last one as it was."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file; name the file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with (gzip.open if path.suffix == ".gz" else open)(draft, "wt", encoding="utf-8", newline="") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
