"""Product pages and stored cart lists on the referee's tasks, from the edges that a default `run` publishes.

    python -m benchmarks.product_pages SHARED [retail] [ga4] [beauty]

SHARED holds referee.py and its data. For retail, `for_cart.cypher` is also scored beside the live cart list.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import pandas as pd

from cartgraph import Shop
from cartgraph.cypher import query

# Each shop's tasks share their training files. A task is answered from edges of one type.
TASKS = {
    "retail": {"retail-together": "BOUGHT_WITH"},
    "ga4": {"ga4-viewed": "VIEWED_WITH", "ga4-similar": "SIMILAR_TO"},
    "beauty": {"beauty-similar": "SIMILAR_TO"},
}
EDGES = "MATCH (a:Product)-[r]->(b) WHERE type(r) = $type AND r.version = a.version RETURN a.id, b.id, r.rank"


def referee(shared, *arguments):
    return subprocess.check_output([sys.executable, shared / "referee.py", *arguments])


def report(shared, task, lists, title):
    """Score a table of lists on the task in this folder, and print its NDCG@10."""
    lists.to_csv(task / "lists.csv", index=False)
    figures = json.loads(referee(shared, "score", task, task / "lists.csv"))
    print(json.dumps({"task": task.name, "lists": title, "ndcg@10": figures["ndcg@10"]}), flush=True)


def compare_carts(shared, shop, task):
    """Score the stored query and the live model on the same carts."""
    referee(shared, "make", task.name, task)
    carts = pd.read_csv(task / "visitors.csv", dtype=str)
    stored = [
        (cart, row["product_id"], row["rank"])
        for cart, products in carts.groupby("customer_id")["product_id"]
        for row in shop.store.read(query("for_cart"), cart=products.tolist(), n=10)
    ]
    report(shared, task, pd.DataFrame(stored, columns=["customer_id", "product_id", "rank"]), "for_cart.cypher")
    report(shared, task, shop.recommend(visitors=task / "visitors.csv", new_only=True), "live")


def measure(shared, shop, folder, name):
    """Load one shop, run it with no options, and score its product pages."""
    for task in TASKS[name]:
        referee(shared, "make", task, folder / task)
    for kind in ("products", "triples", "events"):
        if (file := folder / task / f"{kind}.csv").exists():
            getattr(shop, f"load_{kind}")(file)
    print(json.dumps(shop.run().trained.kinds), flush=True)
    for task, type in TASKS[name].items():
        edges = pd.DataFrame(map(tuple, shop.store.read(EDGES, type=type)), columns=["anchor_id", "product_id", "rank"])
        report(shared, folder / task, edges, type)
    if name == "retail":
        compare_carts(shared, shop, folder / "retail-baskets")


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("shops", nargs=-1, type=click.Choice(list(TASKS)))
def main(shared, shops):
    for name in shops or TASKS:
        with tempfile.TemporaryDirectory() as folder, Shop(Path(folder, "home"), managed=True) as shop:
            try:
                measure(shared, shop, Path(folder), name)
            finally:
                shop.db_stop()


if __name__ == "__main__":
    main()
