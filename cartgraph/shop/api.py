"""`cartgraph.Shop`, the one entry point that Python programs, the command line and the HTTP API all call."""

from cartgraph.shop.administration.api import AdministrationApi
from cartgraph.shop.attribution.api import AttributionApi
from cartgraph.shop.exploring.api import ExploringApi
from cartgraph.shop.ingest.api import IngestApi
from cartgraph.shop.serving.api import ServingApi
from cartgraph.shop.training.api import TrainingApi


class Shop(IngestApi, TrainingApi, ServingApi, AttributionApi, ExploringApi, AdministrationApi):
    """One shop, with the command line's verbs as methods, and DataFrames in and out.

    `Shop()` opens the default home, `Shop("folder")` another, and `Shop(driver=driver)` uses your own Neo4j driver.
    Each workflow declares its methods in its own `api.py`. A method imports its implementation when it is first
    called, so a program that only reads stored lists never loads torch.
    """
