"""`cartgraph.Shop`: every verb as a method."""

from importlib import import_module
from typing import Any

from cartgraph.shop.workspace import Workspace


class _Verb:
    """The function of the same name in one of this folder's modules. It is imported on first use, so a program that
    only reads lists never loads torch."""

    def __init__(self, module: str) -> None:
        self.module = module

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, shop: Workspace | None, owner: type) -> Any:
        return getattr(import_module(f"{__package__}.{self.module}"), self.name).__get__(shop, owner)


class Shop(Workspace):
    """One shop, with the command line's verbs as methods, and DataFrames in and out.

    `Shop()` opens the default home, `Shop("folder")` another, and `Shop(driver=driver)` uses your own Neo4j driver.
    """

    load_events = _Verb("load")
    load_products = _Verb("load")
    load_customers = _Verb("load")
    load_triples = _Verb("load")
    load_aliases = _Verb("load")
    load_rules = _Verb("load")
    forget = _Verb("forget")

    train = _Verb("train")
    evaluate = _Verb("evaluate")
    publish = _Verb("publish")
    run = _Verb("run")

    recommend = _Verb("recommend")
    score = _Verb("score")
    similar = _Verb("related")
    together = _Verb("related")
    explain = _Verb("explain")
    query = _Verb("query")

    rules = _Verb("rules")
    impact = _Verb("impact")
    status = _Verb("status")
    neighbourhood = _Verb("neighbourhood")
    subgraph = _Verb("neighbourhood")
    export_snapshot = _Verb("export")
    export_triples = _Verb("export")
    export_graphml = _Verb("export")
    backup = _Verb("backup")
    restore = _Verb("backup")
    db_start = _Verb("db")
    db_stop = _Verb("db")
    db_status = _Verb("db")
    db_env = _Verb("db")

    @classmethod
    def demo(cls, *args: Any, **options: Any) -> "Shop":
        """Make and open the simulated shop of `cartgraph demo`. Takes `home`, `events` and `run`'s options."""
        from cartgraph.shop.demo import demo

        return cls(demo(*args, **options).home, managed=True)
