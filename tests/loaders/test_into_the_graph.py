"""The cases whose result depends on what the graph already holds, through the command and a real Neo4j."""

from pathlib import Path

import pandas as pd

CASES = Path(__file__).with_name("cases")


def test_later_files_find_the_catalogues_products_and_the_orders_that_they_refund(shop, store):
    shop.load_products(CASES / "merchant_group.tsv", CASES / "ga4_same_name_catalogue.csv")
    shop.load_products(CASES / "merchant_supplemental.tsv")
    available = dict(map(tuple, store.read("MATCH (p:Product) RETURN p.id, p.available")))
    assert available == {"MUG": False, "A1": True, "B7": True}

    lines = pd.read_json(CASES / "ga4_refunds.jsonl", lines=True, dtype=False)
    standing = "MATCH ()-[r:BOUGHT]->() RETURN sum(r.count)"
    for event, expected in (("purchase", 3), ("refund", 0)):
        part = shop.home / f"{event}.jsonl"
        shop.home.mkdir(exist_ok=True)
        lines[lines["event_name"] == event].to_json(part, orient="records", lines=True)
        shop.load_events(part)
        assert store.read(standing)[0][0] == expected


def test_the_command_names_every_column_and_drafts_a_layout_that_it_then_loads_by(cli, store, tmp_path):
    file, layout = CASES / "hm_transactions.csv", tmp_path / "shop.toml"
    assert cli("load", "events", file, "--save-layout", layout).exit_code == 1
    assert cli("load", "events", file, "--event", "view", "--dry-run", "--save-layout", layout).exit_code == 0
    report = cli("load", "events", file, "--layout", layout).stdout
    assert "time <- t_dat" in report and "ignored: sales_channel_id" in report
    assert store.read("MATCH ()-[r:VIEWED]->() WHERE r.last.year = 2021 RETURN count(r)")[0][0] == 3
