"""The demo: a simulated shop, taken from files to published lists as a real one would be."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log
from cartgraph.graphstore import graph_counts, schema
from cartgraph.graphstore.shop_state import read_state
from cartgraph.loaders.simulated import SimulatedShop, simulate
from cartgraph.shop.ingest.pipeline import load_customers, load_events, load_products
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.serving.api import ServingApi
from cartgraph.shop.training.run import run
from cartgraph.shop.workspace import Workspace

HOME = Path(".cartgraph-demo")

# How many purchases a sample customer should have: enough to show a preference, and few enough to print.
TYPICAL_PURCHASES = 4


@dataclass(frozen=True)
class Demo:
    """Where the demo's shop is, and a few sample recommendations from it."""

    home: Path
    files: Path  # the folder of the simulated shop's exports
    bought: dict[str, list[str]]  # the sample customers, and the names of what each has bought
    lists: pd.DataFrame  # their recommendations, among products that they have no event with


def demo(
    home: str | os.PathLike[str] | None = None,
    *,
    events: int = 20_000,
    seed: int = 0,
    shape: str = "boutique",
    **options: Any,
) -> Demo:
    """Simulate a shop, load it, train and publish, and return a few sample recommendations.

    It uses a managed database of its own, whatever NEO4J_URI says. `shape` is "boutique", "grocer" or "marketplace",
    and `options` are passed to `run`.
    """
    shop = simulate(events, seed, shape)
    if shop.customers.empty:
        raise InputError(f"Nobody buys anything in {events:,} simulated events; ask for more with --events.")
    with ServingApi(home or HOME, managed=True) as workspace, workspace.store.writing("demo"):
        _replace_earlier_demo(workspace, f"{shape}, {events} events, seed {seed}")
        folder = workspace.home / "simulated"
        log.info("Writing a simulated shop's files to %s", folder)
        files = shop.write(folder)
        for kind, load in (("products", load_products), ("customers", load_customers), ("events", load_events)):
            log.info("Loaded %s: %s rows", files[kind].name, f"{load(workspace, files[kind]).stored:,}")
        result = run(workspace, **options)
        log.info("Published %s, because %s.", result.trained.model, result.why)
        bought = _sample_customers(shop, count=3)
        return Demo(workspace.home, folder, bought, workspace.recommend(list(bought), n=5, new_only=True))


def _replace_earlier_demo(workspace: Workspace, parameters: str) -> None:
    """Delete an earlier demo that had other parameters. Refuse a home that holds a real shop."""
    store, model_store = workspace.store, ModelStore(workspace.home)
    earlier = read_state(store).simulated
    if not (
        graph_counts.only_simulated_ids(store) if earlier else schema.is_empty(store) and not model_store.versions()
    ):
        raise InputError(f"{workspace.home} holds a shop that is not the demo's; give the demo another --home.")
    if earlier != parameters:
        schema.clear(store, simulated="unfinished")
        shutil.rmtree(model_store.folder, ignore_errors=True)
        schema.mark(store, simulated=parameters)


def _sample_customers(shop: SimulatedShop, count: int) -> dict[str, list[str]]:
    """Choose `count` customers to show, and return the names of the products that each has bought."""
    bought = shop.purchases[["customer_id", "product_id"]].drop_duplicates()
    chosen = (bought["customer_id"].value_counts() - TYPICAL_PURCHASES).abs().nsmallest(count).index
    named = bought[bought["customer_id"].isin(chosen)].merge(shop.products)
    return named.groupby("customer_id")["name"].agg(list).to_dict()
