"""Replay a log's last days as incremental nights, against a second shop that gets `run --full`.

    python -m benchmarks.nights EVENTS.csv [--products PRODUCTS.csv] [--days 14] [--full-every 1]

The events have the plain columns. Each night's stored lists are scored by NDCG@10 on the purchases of the following
two weeks, which are kept back from the end of the log. `--full-every` compares on fewer nights, to save time.
"""

import json
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.timing import timed
from cartgraph import Shop

DAY, TEST_DAYS = pd.Timedelta(days=1), 14
DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


def ndcg(shop, past, future):
    """Score the lists of the known customers who buy in `future`."""
    bought = future[(future["event"] == "purchase") & future["customer_id"].isin(past["customer_id"])]
    targets = bought[["customer_id", "product_id"]].drop_duplicates()
    wanted = targets.groupby("customer_id").size()
    hits = shop.recommend(list(wanted.index)).merge(targets)
    gains = (
        pd.Series(DISCOUNTS[hits["rank"] - 1]).groupby(hits["customer_id"]).sum().reindex(wanted.index, fill_value=0)
    )
    return round(float((gains / DISCOUNTS.cumsum()[wanted.clip(upper=10) - 1]).mean()), 4)


def replay(incremental, full, events, days, full_every):
    """Print a line for each night. Night 0 is the incremental shop's first run."""
    times = pd.to_datetime(events["time"], format="ISO8601")
    start = times.max().ceil("D") - (days + TEST_DAYS) * DAY
    loaded = {shop: times.min() for shop in (incremental, full)}
    for night in range(days + 1):
        cut, figures = start + night * DAY, {"night": night}
        past, future = events[times < cut], events[(times >= cut) & (times < cut + TEST_DAYS * DAY)]
        shops = {"incremental": incremental} | ({"full": full} if night and night % full_every == 0 else {})
        for name, shop in shops.items():
            if len(new := events[(times >= loaded[shop]) & (times < cut)]):
                shop.load_events(new)
            loaded[shop] = cut
            seconds, result = timed(partial(shop.run, full=shop is full))
            figures[name] = {"action": result.action, "seconds": round(seconds, 1), "ndcg@10": ndcg(shop, past, future)}
        print(json.dumps(figures), flush=True)


@click.command(help=__doc__)
@click.argument("events", type=click.Path(exists=True, path_type=Path))
@click.option("--products", type=click.Path(exists=True, path_type=Path))
@click.option("--days", default=14)
@click.option("--full-every", default=1)
def main(events, products, days, full_every):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shops = [stack.enter_context(Shop(folder / name, managed=True)) for name in ("incremental", "full")]
        for shop in shops:
            stack.callback(shop.db_stop)
            if products:
                shop.load_products(products)
        replay(*shops, pd.read_csv(events, dtype=str), days, full_every)


if __name__ == "__main__":
    main()
