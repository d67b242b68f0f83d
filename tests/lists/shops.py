"""Small shops for the tests of lists: one to work out by hand, and a simulated one."""

import pandas as pd

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.vocabulary import DAY
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.loaders.simulated import simulate
from cartgraph.models.registry import make_model
from cartgraph.shop.ingest.pipeline import load_events, load_products
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.training.publish import publish

FIVE_LINES = """
MATCH (c:Customer {id: $customer})-[r:RECOMMENDED]->(p:Product)
WHERE r.version = c.version AND p.available
RETURN p.id, p.name, r.score, r.reason ORDER BY r.rank LIMIT 10
"""

PRODUCTS = pd.DataFrame(
    [
        ("pot", "Red Teapot", "Kitchen > Teapots", "Acme", 30),
        ("pot2", "Blue Teapot", "Kitchen > Teapots", "Acme", 32),
        ("pot3", "Green Teapot", "Kitchen > Teapots", "Bolt", 28),  # never sold
        ("tea", "Assam Tea", "Kitchen > Tea", "Leaf", 5),
        ("cup", "Plain Cup", "Kitchen > Cups", "Acme", 8),
        ("bag", "Paper Bag", "Other", "Sack", 1),  # the best seller
        ("hoe", "Steel Hoe", "Garden", "Bolt", 20),
        ("seed", "Poppy Seeds", "Garden", "Leaf", 2),
    ],
    columns=["product_id", "name", "category", "brand", "price"],
)
ORDERS = {
    "ann": "pot tea bag",
    "bob": "pot tea bag",
    "cat": "pot tea",
    "dan": "pot cup bag",
    "eve": "hoe seed bag",
    "fay": "hoe seed bag",
    "gus": "pot2 bag",
    "hal": "pot",
}


def events(orders, event="purchase", day=1):
    """One order or session a customer, from a mapping to their products."""
    rows = [(who, product, f"{who}-{day}") for who, products in orders.items() for product in products.split()]
    frame = pd.DataFrame(rows, columns=["customer_id", "product_id", "session_id"])
    return frame.assign(event=event, time=pd.Timestamp("2025-03-01") + pd.Timedelta(days=day))


def graph_of(*frames, products=PRODUCTS):
    """The graph of these events, with no database. Categories are flat in it."""
    log = pd.concat(frames, ignore_index=True)
    log["time"] = (log["time"] - pd.Timestamp(0)).dt.days * DAY
    facts = [
        ("Product", row.product_id, predicate, label, getattr(row, label.lower()))
        for row in products.itertuples()
        for predicate, label in (("IN_CATEGORY", "Category"), ("OF_BRAND", "Brand"))
    ]
    return Graph.from_frames(log, products, pd.DataFrame(facts, columns=TRIPLE_COLUMNS))


def fitted(name, graph):
    model = make_model(name)
    model.fit(graph, FitOptions())
    return model


def configure(workspace, settings="", **publish_settings):
    """Write the home's cartgraph.toml: the keys of `[publish]`, and then any other `settings` as text."""
    lines = [f"{key} = {str(value).lower()}" for key, value in {"pause": 0, **publish_settings}.items()]
    workspace.home.mkdir(parents=True, exist_ok=True)
    (workspace.home / "cartgraph.toml").write_text("\n".join(["[publish]", *lines, settings]))
    vars(workspace).pop("settings", None)


def archived(workspace, name):
    """Train a model on the workspace's graph, quickly."""
    return ModelStore(workspace.home).add(fitted(name, read_graph(workspace.store)), events=0, seconds=0)


def tea_shop(workspace, *more_events, **publish_settings):
    configure(workspace, **publish_settings)
    load_products(workspace, PRODUCTS)
    load_events(workspace, events(ORDERS), *more_events)
    archived(workspace, "item-knn")
    return publish(workspace)


def simulated_shop(workspace, model, settings=""):
    """Load and publish a simulated shop, and return its tables."""
    shop = simulate(events=2500, products=120, seed=3)
    configure(workspace, settings)
    load_products(workspace, shop.products)
    load_events(workspace, shop.events)
    archived(workspace, model)
    publish(workspace)
    return shop
