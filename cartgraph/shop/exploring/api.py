"""The methods of `Shop` for the exploring workflow."""

import os
from typing import TYPE_CHECKING, Unpack

from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import networkx
    import py2neo

    from cartgraph.shop.exploring.neighbourhood import NeighbourhoodOptions
    from cartgraph.shop.serving.requests import OneOrMany


class ExploringApi(Workspace):
    """Neighbourhoods for graph libraries, and exports of the whole graph."""

    def neighbourhood(
        self, id: "OneOrMany", kind: str = "customer", **options: "Unpack[NeighbourhoodOptions]"
    ) -> "networkx.MultiDiGraph":
        """Return the graph around one node, or several of one `kind`: customer, product, category, brand and so on.

        The search goes `hops=2` steps out, takes at most `neighbours=8` edges from each node, follows any of
        `relations` (by default all), and stops at `most=10_000` nodes. A node's key is like "Product:85123A", and an
        edge's key is its relation. `graph["sampled"]` gives the degree of each node whose edges were not all taken.
        """
        from cartgraph.shop.exploring.neighbourhood import read_neighbourhood, to_networkx

        return to_networkx(read_neighbourhood(self, id, kind, **options))

    def subgraph(
        self, id: "OneOrMany", kind: str = "customer", **options: "Unpack[NeighbourhoodOptions]"
    ) -> "py2neo.Subgraph":
        """Return `neighbourhood` as a py2neo Subgraph that is bound to no database. It needs the extra `py2neo`."""
        from cartgraph.shop.exploring.neighbourhood import read_neighbourhood, to_py2neo

        return to_py2neo(read_neighbourhood(self, id, kind, **options))

    def export_snapshot(self, folder: str | os.PathLike[str]) -> int:
        """Save the graph for `train(snapshot=...)` on a machine with no Neo4j, and return the number of events."""
        from cartgraph.shop.exploring.export import export_snapshot

        return export_snapshot(self, folder)

    def export_triples(self, path: str | os.PathLike[str]) -> int:
        """Write every loaded fact and event as a row of a CSV file, and return the number of rows.

        The file is gzipped if its name ends in .gz. `load_triples` reads the facts back, and `load_events` the events;
        docs/browser.md has the commands.
        """
        from cartgraph.shop.exploring.export import export_triples

        return export_triples(self, path)

    def export_graphml(self, path: str | os.PathLike[str]) -> int:
        """Write the facts and the published lists as GraphML, and return the number of edges.

        The file is gzipped if its name ends in .gz.
        """
        from cartgraph.shop.exploring.export import export_graphml

        return export_graphml(self, path)
