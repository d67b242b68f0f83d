"""`status`."""

import json
from dataclasses import asdict

import pytest

from cartgraph.core.vocabulary import LABELS
from cartgraph.shop.administration.status import status
from cartgraph.shop.model_store import ModelRecord

GRAPH = """
MATCH (shop:Cartgraph)
SET shop.model = 'ease', shop.model_version = '1-ease', shop.published = datetime() - duration('PT3H10M')
CREATE (ann:Customer {id: 'ann'}), (pot:Product {id: 'pot'}), (tea:Product {id: 'tea'}),
       (ann)-[:BOUGHT {count: 2, last: datetime('2025-01-02T03:04:05Z')}]->(pot), (ann)-[:BOUGHT {count: 1}]->(tea),
       (ann)-[:VIEWED {count: 5, last: datetime('2025-01-01T00:00Z')}]->(tea), (shop)-[:BEST_SELLER]->(pot),
       (:Firm)-[:BOUGHT {count: 9}]->(firm:Firm), (firm)-[:OWNS]->(:Firm)
"""
BACKTEST = {"ease": {"ndcg@10": 0.25}, "popular": {"ndcg@10": 0.125}}


@pytest.fixture
def published(workspace):
    with workspace.store.writing("test"):
        workspace.store.write(GRAPH)
    for version in ("1-ease", "2-ease"):
        record = ModelRecord(version, "ease", "2025-01-03T00:00:00+00:00", 8, 1.0, backtest=BACKTEST)
        (workspace.home / "models" / version).mkdir(parents=True)
        (workspace.home / "models" / version / "record.json").write_text(json.dumps(asdict(record)))


def test_it_counts_our_graph_and_no_one_elses(published, cli):
    found = json.loads(cli("status", "--format", "json").stdout)
    assert {label: count for label, count in found["nodes"].items() if count} == {"Customer": 1, "Product": 2}
    assert found["relationships"] == {"BEST_SELLER": 1, "BOUGHT": 2, "VIEWED": 1}
    assert found["events"] == {"view": 5, "cart": 0, "purchase": 3}
    assert found["latest_event"] == "2025-01-02T03:04:05+00:00"
    assert found["published"]["backtest"] == BACKTEST
    assert "events.purchase,3" in cli("status", "--format", "csv").stdout.splitlines()


def test_it_counts_the_triples_of_every_kind_of_subject(workspace):
    with workspace.store.writing("test"):
        for label in LABELS:
            workspace.store.write(f"CREATE (node:{label} {{id: 'one'}})-[:LIKE]->(node)")
    assert status(workspace).relationships == {"LIKE": len(LABELS)}


def test_it_shows_the_published_model_with_its_age_and_backtest(published, cli):
    lines = [" ".join(line.split()) for line in cli("status").stdout.splitlines()]
    assert "Published ease, 3 hours ago (1-ease)" in lines
    assert "Trained last 2-ease, which is not published" in lines
    assert lines[-3:] == ["model ndcg@10", "ease 0.25", "popular 0.125"]


def test_a_home_without_the_published_model_still_names_it(published, cli, tmp_path):
    assert "(1-ease)" in cli("status", "--home", tmp_path / "other").stdout


def test_an_empty_graph_is_told_what_comes_first(cli):
    assert "cartgraph load events" in cli("status").stdout


def test_it_names_the_writer(workspace):
    with workspace.store.writing("publish"):
        assert status(workspace).writer.startswith("`publish`")
    assert status(workspace).writer is None
