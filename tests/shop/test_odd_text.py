"""Ids and names that hold quotes, backticks, `$`, line breaks, a formula and an emoji, through every command."""

import csv
import io
import json

import networkx
import pandas as pd

from cartgraph.core.data.graph import Graph
from cartgraph.core.spreadsheet import unescape_formula
from tests.lists.shops import configure

ODD = "=1+1 'a' \"b\" `c` $d {e}, \\ 🫖\nnext"
ANN, BOB, ALIAS, POT, CUP, TEA, NAME, BRAND = (f"{ODD} {letter}" for letter in "abvpctnm")


def test_odd_text_passes_through_every_command_and_export(shop, cli, tmp_path):
    def ask(*words):
        result = cli(*words, "--format", "json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def file(name, /, **columns):
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    configure(shop, holdout=0.01)
    orders = file("orders.csv", customer_id=[ANN, ANN, BOB, ALIAS], product_id=[POT, CUP, POT, TEA], session_id=ODD)
    ask("load", "products", file("products.csv", product_id=[POT, CUP, TEA], name=NAME, brand=BRAND))
    ask("load", "events", orders)
    ask("load", "customers", file("people.csv", customer_id=[ANN], location=ODD))
    ask("load", "triples", file("facts.csv", subject=[POT], predicate="made of", object=ODD))
    ask("load", "aliases", file("aliases.csv", alias=[ALIAS], id=BOB))
    rules = {"action": ["pin", "boost"], "target": [TEA, BRAND], "kind": ["product", "brand"]}
    ask("load", "rules", file("rules.csv", **rules, placement=["for_you cart similar together", None]))
    ask("run", "--model", "item-knn")

    assert {rule["target"]: rule["products"] for rule in ask("rules")} == {TEA: 1, BRAND: 3}
    for words in (
        ["recommend", ALIAS],
        ["recommend", "--cart", POT],
        ["similar", POT],
        ["together", CUP, "--brand", BRAND],
    ):
        assert [ask(*words)[0][key] for key in ("product_id", "name")] == [TEA, NAME]
    assert ask("query", "for_you", f"customer={ANN}")[0]["product_id"] == TEA
    assert ask("explain", BOB, CUP)["reason"].count(NAME) == 1
    assert [row["customer_id"] for row in ask("score", orders)] == [ANN, ANN, BOB, ALIAS]
    assert sum(ask("impact", "--since", "2025-01-01")["customers"].values()) == 2

    wide = ["recommend", "--customers", orders, "-n", 1, "--wide", "--format", "csv"]
    (tmp_path / "sent.csv").write_bytes(cli(*wide).stdout_bytes)
    rows = list(csv.reader(io.StringIO(cli(*wide, "--exclude", tmp_path / "sent.csv").stdout)))
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert unescape_formula(rows[1][0]) == ANN and unescape_formula(rows[1][1]) in (POT, CUP)

    for kind in ("snapshot", "triples", "graphml"):
        assert cli("export", kind, tmp_path / kind).exit_code == 0
    assert list(Graph.load(tmp_path / "snapshot").customers) == [ANN, BOB]
    assert networkx.read_graphml(tmp_path / "graphml").nodes[f"Product:{POT}"]["name"] == NAME
    assert set(pd.read_csv(tmp_path / "triples")["subject"].map(unescape_formula)) == {ANN, BOB, POT, CUP, TEA}

    lists = ask("recommend", ANN)
    ask("db", "backup", tmp_path / "backup.zip")
    assert ask("forget", ALIAS) == {"ids": 2, "customers": 1}
    ask("db", "restore", tmp_path / "backup.zip", "--replace")
    assert ask("recommend", ANN) == lists
    assert not shop.store.read("MATCH (c:Customer {id: $id}) RETURN c", id=BOB)  # who stays forgotten
