"""Every command's wall time, peak memory and longest silence on simulated shops, and a daily run beside a full one.

    python -m benchmarks.commands [--events 20000 --events 200000] [--shape boutique] [--products N] [--days 180]

The last hundredth of the log is the new day. Memory leaves out the server's, which is printed last.
"""

import json
import tempfile
from pathlib import Path

import click
import pandas as pd
import psutil

from benchmarks.timing import cartgraph
from cartgraph import Shop
from cartgraph.loaders.simulated import simulate

COMMANDS = {
    "load products": "load products products.csv",
    "load events": "load events past.csv",
    "run": "run",
    "load a day": "load events day.csv",
    "run, daily": "run",
    "status": "status",
    "recommend ID": "recommend {customer}",
    "recommend --cart": "recommend --cart {product}",
    "recommend --wide": "recommend --customers day.csv -n 6 --wide --format csv",
    "similar": "similar {product}",
    "together": "together {product}",
    "explain": "explain {customer} {product}",
    "score": "score day.csv --format csv",
    "query": "query best_sellers",
    "load rules": "load rules rules.csv",
    "load aliases": "load aliases aliases.csv",
    "export snapshot": "export snapshot snapshot",
    "export triples": "export triples triples.csv",
    "db backup": "db backup backup.zip",
    "forget": "forget {customer}",
}


def write_files(folder, events, **shop):
    simulated = simulate(events, **shop)
    log, day = simulated.events, events - events // 100
    simulated.products.to_csv(folder / "products.csv", index=False)
    log[:day].to_csv(folder / "past.csv", index=False)
    log[day:].to_csv(folder / "day.csv", index=False)
    brands = simulated.products["brand"].unique()[:2]
    pd.DataFrame({"action": ["block", "boost"], "kind": "brand", "target": brands}).to_csv(folder / "rules.csv")
    people = log["customer_id"][day:].unique()
    pd.DataFrame({"alias": people, "id": [f"member-{id}" for id in people]}).to_csv(folder / "aliases.csv")
    return dict(zip(("customer", "product"), simulated.purchases.iloc[0][["customer_id", "product_id"]], strict=True))


def measure(events, only, **shape):
    with tempfile.TemporaryDirectory() as scratch, Shop(Path(scratch, "home"), managed=True) as shop:
        ids, found = write_files(Path(scratch), events, **shape), {}
        try:
            shop.db_start()
            for name, command in list(COMMANDS.items())[:only]:
                found[name] = cartgraph(Path(scratch), command.format(**ids))
                print(json.dumps({"events": events, "command": name, **found[name]._asdict()}), flush=True)
            server = psutil.Process(shop.db_status().pid).memory_info().rss / 1e9
        finally:
            shop.db_stop()
    if "run, daily" in found:
        print(f"A daily run is {found['run'][0] / found['run, daily'][0]:.1f} times faster than a full one")
    print(f"The server holds {server:.1f} GB")
    return pd.Series({name: one.seconds for name, one in found.items()}, name=events)


@click.command(help=__doc__)
@click.option("--events", "sizes", type=int, multiple=True, default=[20_000, 200_000])
@click.option("--shape", default="boutique")
@click.option("--products", type=int)
@click.option("--days", default=180)
@click.option("--only", type=int, help="Stop after so many commands; 3 is from files to published lists.")
def main(sizes, only, **shape):
    table = pd.concat([measure(events, only, **shape) for events in sizes], axis=1)
    print(table.assign(times=(table[sizes[-1]] / table[sizes[0]]).round(1)).to_string())


if __name__ == "__main__":
    main()
