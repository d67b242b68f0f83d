"""The methods of `Shop` for the exploring workflow."""

from cartgraph.shop.verb import Verb
from cartgraph.shop.workspace import Workspace


class ExploringApi(Workspace):
    neighbourhood = Verb("exploring.neighbourhood")
    subgraph = Verb("exploring.neighbourhood")
    export_snapshot = Verb("exploring.export")
    export_triples = Verb("exploring.export")
    export_graphml = Verb("exploring.export")
