"""The methods of `Shop` for the ingest workflow."""

from cartgraph.shop.verb import Verb
from cartgraph.shop.workspace import Workspace


class IngestApi(Workspace):
    load_events = Verb("ingest.pipeline")
    load_products = Verb("ingest.pipeline")
    load_customers = Verb("ingest.pipeline")
    load_triples = Verb("ingest.pipeline")
    load_aliases = Verb("ingest.pipeline")
    load_rules = Verb("ingest.pipeline")
    rules = Verb("ingest.rules")
