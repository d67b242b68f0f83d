"""Exports hold the whole graph, with odd text unharmed."""

import csv
import re
import shlex
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from cartgraph.core.errors import DatabaseError
from cartgraph.graphstore.exploring import export_streams
from tests.lists.shops import events, tea_shop

ODD = ["=1+1", "007", "NA", 'a,"b"`$\n🫖 <&>', "-x", "@x()"]
FACTS = """
MATCH (a)-[r]->(b) WHERE r.model IS NULL AND r.version IS NULL AND r.derived IS NULL
RETURN labels(a), a.id, a.guest, type(r), labels(b), b.id,
  r.untyped, r.times, r.sessions, r.quantities, r.prices, r.undone
ORDER BY labels(a), a.id, type(r), labels(b), b.id
"""


def test_the_manuals_commands_load_triples_back_into_the_same_facts_and_events(shop, cli, tmp_path, monkeypatch):
    odd = pd.DataFrame({"customer_id": ODD, "product_id": ODD[::-1], "event": "view"})
    guest = events({"": "pot"}).assign(session_id="order 9", quantity=2.5, price=31.125)
    removed = events({"gus": "hoe"}, "cart"), events({"gus": "hoe"}, "remove_from_cart", day=2)
    tea_shop(shop, odd, guest, *removed, events({"ann": "tea"}, day=3), events({"hal": "pot"}, "refund", day=4))
    shop.load_customers(pd.DataFrame({"customer_id": ["ann"], "age": [31]}))
    shop.load_triples(pd.DataFrame({"subject": ["pot", "Stoke"], "predicate": "made in", "object": ODD[3:5]}))
    before = shop.store.read(FACTS)

    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[3] / "docs" / "browser.md").read_text(encoding="utf-8")
    export, *loads = (
        shlex.split(line, comments=True) for line in re.findall(r"^cartgraph (.*facts\.csv.*)", manual, re.M)
    )
    assert cli(*export).exit_code == 0
    with Path("facts.csv").open(encoding="utf-8", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]
    shop.store.write("MATCH (node) DETACH DELETE node")
    assert [cli(*load).exit_code for load in loads] == [0, 0]
    assert shop.store.read(FACTS) == before


def test_networkx_reads_the_graphml_with_its_names_and_lists(shop, cli, tmp_path):
    tea_shop(shop)
    names = [*ODD[1:], "bell\x07 and\r\nreturn"]
    shop.load_products(pd.DataFrame({"product_id": ODD, "name": names}))
    assert cli("export", "graphml", tmp_path / "shop.graphml.gz").exit_code == 0

    graph = nx.read_graphml(tmp_path / "shop.graphml.gz", force_multigraph=True)
    stored = dict(map(tuple, shop.store.read("MATCH (p:Product) RETURN p.id, p.name")))
    products = {node["shop_id"]: node["name"] for node in graph.nodes.values() if node["kind"] == "Product"}
    assert products == {id: name.replace("\x07", "\\u0007") for id, name in stored.items()}
    assert all(f"Product:{id}" in graph for id in ODD)
    edges = list(graph.out_edges("Customer:ann", data=True))
    assert {end for _, end, edge in edges if edge["relation"] == "BOUGHT"} == {
        "Product:pot",
        "Product:tea",
        "Product:bag",
    }
    [best] = [end for _, end, edge in edges if edge.get("rank") == 1]
    assert graph.nodes[best]["shop_id"] == shop.recommend("ann")["product_id"][0]


def test_a_failed_export_leaves_the_last_file(shop, cli, tmp_path, monkeypatch):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "facts.csv").write_text("yesterday's")
    assert "The graph is empty" in cli("export", "triples", path).stderr

    def cut_short(store):
        yield ("a", "B", "c")
        raise DatabaseError("Neo4j stopped answering.")

    shop.load_events(events({"ann": "pot"}))
    monkeypatch.setattr(export_streams, "all_triples", cut_short)
    with pytest.raises(DatabaseError):
        shop.export_triples(path)
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("facts.csv", "yesterday's")]
