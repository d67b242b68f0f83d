"""Write the graph out for other machines and tools."""

import os
from pathlib import Path

from cartgraph.core.errors import InputError
from cartgraph.graphstore.reading import read_graph
from cartgraph.shop.workspace import Workspace


def export_snapshot(workspace: Workspace, folder: str | os.PathLike[str]) -> int:
    """Save the graph's arrays for `train(snapshot=...)` on a machine with no Neo4j. Returns the number of events."""
    graph = read_graph(workspace.store)
    if not graph.nodes:
        raise InputError("The graph is empty, so there is nothing to export; start with `cartgraph load events FILE`.")
    graph.save(Path(folder))
    return len(graph.log)
