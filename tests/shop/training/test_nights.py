"""`run` night after night: updates, bad nights, rollbacks and old models; and torchrun."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cartgraph.core.errors import NotPublished
from cartgraph.graphstore import graph_reader
from cartgraph.shop.model_store import ModelStore
from tests.lists.shops import archived, configure, tea_shop


def days(first, last, loyal=True):
    """Sixty customers buy one product a day: one of their own three or, when they are not loyal, the best seller."""
    rows = [
        (f"c{customer}", f"p{customer % 20}-{day % 3}" if loyal and day % 5 else "best", day)
        for customer in range(60)
        for day in range(first, last)
    ]
    log = pd.DataFrame(rows, columns=["customer_id", "product_id", "time"])
    return log.assign(event="purchase", time=pd.Timestamp("2025-01-01") + pd.to_timedelta(log["time"], "D"))


def test_a_day_updates_the_model_a_week_fits_a_new_one_and_a_bad_night_publishes_nothing(shop, cli):
    configure(shop)
    shop.load_events(days(0, 41))
    first = shop.run("buy-again")
    again = shop.run("buy-again")
    assert (again.trained, again.published.edges) == (first.trained, 0)
    assert "chosen by name" in shop.run("buy-again", full=True).why
    shop.load_events(days(41, 42))
    rows = {row["model"]: row for row in json.loads(cli("run", "--model", "buy-again", "--format", "json").stdout)}
    night = rows["buy-again"]
    assert (first.action, again.action, night["action"], night["new_events"]) == (
        "refitted",
        "unchanged",
        "updated",
        60,
    )
    assert night["ran_at"] >= first.ran_at
    # Each customer buys one of their own three products, which best sellers hardly ever hold.
    assert night["score_on_new_events"] > 0.4 > 0.2 > rows["popular"]["score_on_new_events"]
    shop.load_events(days(42, 50))
    good = shop.run("buy-again")
    assert "chosen by name" in good.why

    shop.load_events(days(50, 70, loyal=False))
    refused = cli("run", "--model", "buy-again")
    assert refused.exit_code == 3 and "lift over best sellers" in refused.stderr and "--force" in refused.stderr
    assert shop.status().published.version == shop.status().last_trained == good.trained.version
    assert cli("run", "--model", "buy-again", "--force").exit_code == 0

    shop.store.write("MATCH (c:Customer) WHERE c.id < 'c3' DETACH DELETE c")
    with pytest.raises(NotPublished, match="has 2,590 events, and had 4,200"):
        shop.run("buy-again")


def test_a_catalogue_that_went_off_sale_stops_the_run(shop):
    configure(shop)
    shop.load_events(days(0, 10))
    shop.run("popular")
    shop.load_products(pd.DataFrame({"product_id": ["best"]}), complete=True)
    with pytest.raises(NotPublished, match="1 available products, and had 61"):
        shop.run("popular")


def test_a_rollback_restores_the_lists_before_and_old_models_are_pruned(shop, cli):
    first = tea_shop(shop)
    assert "none to roll back to" in cli("publish", "--rollback").stderr
    lists = shop.recommend(everyone=True)
    unpublished = [archived(shop, "trending").version for _ in range(3)]
    later = [archived(shop, name) and shop.publish().version for name in ("buy-again", "popular")]
    assert ModelStore(shop.home).versions() == [first.version, unpublished[-1], *later]
    assert [shop.publish(rollback=True).version for _ in range(2)] == [later[0], first.version]
    pd.testing.assert_frame_equal(shop.recommend(everyone=True), lists)


def test_two_ranks_learn_from_neo4j_what_one_does_and_publish_every_list(shop):
    """Each of six tribes keeps to its own ten products, of which a customer has bought five."""
    rng = np.random.default_rng(0)
    rows = [(f"c{c}", f"p{c % 6}-{p}") for c in range(240) for p in rng.choice(10, 5, replace=False)]
    configure(shop, new_only=True, list_length=5)
    with (shop.home / "cartgraph.toml").open("a") as file:
        file.write("\n[models.nacf]\ndimension = 16\nepochs = 6")
    shop.load_events(pd.DataFrame(rows, columns=["customer_id", "product_id"]), event="purchase")

    def accuracy():
        lists = shop.recommend(everyone=True, n=5)
        assert len(lists) == 240 * 5
        return (lists["customer_id"].str[1:].astype(int) % 6 == lists["product_id"].str[1].astype(int)).mean()

    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = subprocess.run(
        [*torchrun, "-m", "cartgraph", "run", "--model", "nacf", "--format", "json"], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    [version] = ModelStore(shop.home).versions()
    assert json.loads(done.stdout)[0]["published"] and ModelStore(shop.home).record(version).sampler == "cypher"
    together = accuracy()
    assert shop.publish().rewritten == 0
    shop.run("nacf", full=True)
    assert together == pytest.approx(accuracy(), abs=0.03)
    assert together > 0.9


def test_a_night_reads_and_ranks_what_changed_and_the_rotation_reaches_every_list(shop, monkeypatch):
    monkeypatch.setattr("cartgraph.shop.training.incremental.MIN_ROTATED", 0)
    configure(shop, list_length=3)
    shop.load_events(days(0, 41))
    shop.run("trending")
    graphs, read, read_graph = [], [], graph_reader.read_graph

    def spy(store, customers=None, known=None):
        read.append(customers)
        graphs.append(read_graph(store, customers, known))
        return graphs[-1]

    monkeypatch.setattr(graph_reader, "read_graph", spy)

    def up_to_date():
        lists = shop.store.read("MATCH (c)-[:RECOMMENDED {version: c.version}]->({id: 'hit'}) RETURN c.id")
        return {customer for [customer] in lists}

    buyers = [f"c{number}" for number in range(20)]
    hit = pd.DataFrame({"customer_id": [*buyers, "new"], "product_id": "hit", "time": "2025-02-11"})
    refund = days(1, 2)[25:26].assign(event="refund", time=pd.Timestamp("2025-02-11"))
    shop.load_events(hit.assign(event="purchase"), refund)
    shop.store.write("MATCH (c:Customer {id: 'c59'})-[r:BOUGHT]->({id: 'p19-0'}) DELETE r")
    result = shop.run("trending")
    assert (result.action, result.published.customers) == ("updated", 61)
    assert set(read[0]) == {*buyers, "new", "c25", "c59"}
    assert graphs[0].fingerprint == read_graph(shop.store).fingerprint
    assert set(read[0]) < up_to_date() and len(up_to_date()) < 40

    for _ in range(6):
        assert shop.run("trending").action == "unchanged"
    assert (read[-1], len(up_to_date())) == ([], 61)
    shop.forget("c1")
    assert not list(shop.home.glob("cache/*"))


def test_a_deliberate_removal_makes_no_bad_night_and_routine_expiry_no_refit(shop):
    configure(shop)
    shop.load_events(days(0, 41))
    second = shop.load_events(days(41, 80))
    shop.run("buy-again")
    shop.unload(second.load_id)
    assert shop.run("buy-again").action == "refitted"

    with (shop.home / "cartgraph.toml").open("a") as file:
        file.write("\n[load]\nkeep_days = 20")
    del shop.settings
    halved = shop.run("buy-again")
    shop.load_events(days(41, 42))
    routine = shop.run("buy-again")
    assert (halved.action, halved.trained.events) == ("refitted", 21 * 60)
    assert (routine.action, routine.trained.events, routine.new_events) == ("updated", 21 * 60, 60)
