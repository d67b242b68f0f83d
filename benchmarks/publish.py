"""Writing customers' lists, against `UNWIND` of maps with `MERGE`: a first publish, and one with a tenth changed.

    python -m benchmarks.publish [--customers 22000] [--products 12000] [--repeats 3]

The lists are drawn from a long-tailed catalogue, so no model is timed. Ours includes the pause and deleting the old
edges, which MERGE leaves behind.
"""

import argparse
import tempfile
import time
from statistics import median

import numpy as np
import pandas as pd

from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.lists.list_reader import Publication
from cartgraph.graphstore.lists.list_writer import EDGES_PER_BATCH, replace_lists
from cartgraph.shop.workspace import Workspace

LENGTH = 20
PUBLICATION = Publication("drawn", "0", "", LENGTH, False, False, None)
MERGE = """
UNWIND $rows AS row
MATCH (c:Customer {id: row.owner}), (p:Product {id: row.product})
MERGE (c)-[r:RECOMMENDED]->(p)
SET r.rank = row.rank, r.score = row.score, r.reason = row.reason, r.repeat = false, r.model = 'drawn', r.version = 1
"""


def draw(customers: int, products: int, rng: np.random.Generator) -> pd.DataFrame:
    weights = 1 / (np.arange(products) + 10)
    drawn = rng.choice(products, (customers, 3 * LENGTH), p=weights / weights.sum())
    chosen = np.concatenate([pd.unique(row)[:LENGTH] for row in drawn])
    return pd.DataFrame(
        {
            "owner": np.repeat([f"C{number}" for number in range(customers)], LENGTH),
            "rank": np.tile(np.arange(1, LENGTH + 1), customers),
            "product": [f"P{number}" for number in chosen],
            "score": rng.random(len(chosen)),
            "reason": [f"often bought with Product {number}, which you bought" for number in chosen[::-1]],
        }
    )


def empty_shop(store: Store, customers: int, products: int) -> None:
    with store.session() as session:
        session.run("MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS OF 20000 ROWS").consume()
    store.write("MATCH (node:Customer|Product) DELETE node")
    store.write("UNWIND range(0, $n - 1) AS i CREATE (:Customer {id: 'C' + i})", n=customers)
    store.write("UNWIND range(0, $n - 1) AS i CREATE (:Product {id: 'P' + i, available: true})", n=products)


def ours(workspace: Workspace, lists: pd.DataFrame) -> None:
    table = lists.assign(type="RECOMMENDED", bought=0)
    replace_lists(workspace.store, {"Customer": table}, PUBLICATION, workspace.settings.publish.pause)


def merge(workspace: Workspace, lists: pd.DataFrame) -> None:
    for first in range(0, len(lists), EDGES_PER_BATCH):
        workspace.store.write(MERGE, rows=lists[first : first + EDGES_PER_BATCH].to_dict("records"))


def measure(workspace: Workspace, customers: int, products: int, repeats: int) -> None:
    rng = np.random.default_rng(0)
    first = draw(customers, products, rng)
    changed = np.repeat(rng.random(customers) < 0.1, LENGTH)
    again = pd.concat([first[~changed], draw(customers, products, rng)[changed]]).sort_index()
    seconds: dict[tuple[str, str], list[float]] = {}
    for _ in range(repeats):
        for writer in (merge, ours):
            empty_shop(workspace.store, customers, products)
            for job, lists in (("first", first), ("again", again)):
                started = time.perf_counter()
                writer(workspace, lists)
                seconds.setdefault((job, writer.__name__), []).append(time.perf_counter() - started)
    print(f"{len(first):,} edges, median of {repeats}")
    for job in ("first", "again"):
        theirs, mine = median(seconds[job, "merge"]), median(seconds[job, "ours"])
        print(f"{job}: MERGE {theirs:.1f} s, ours {mine:.1f} s, {theirs / mine:.2f} times faster")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--customers", type=int, default=22_000)
    parser.add_argument("--products", type=int, default=12_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Workspace(home, managed=True) as workspace:
        assert workspace.server
        try:
            with workspace.store.writing("benchmark"):
                measure(workspace, **vars(options))
        finally:
            workspace.server.stop()


if __name__ == "__main__":
    main()
