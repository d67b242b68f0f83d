"""The commands and recipes of the README and of the pages on shopkeeping, run as they are printed."""

import os
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from cartgraph.core.errors import DatabaseError
from cartgraph.loaders.simulated import simulate
from tests.lists.shops import configure, tea_shop

ROOT = Path(__file__).parents[1]
THEIR_GRAPH = """
CREATE (pot:Item {sku: 'pot', title: 'Red Teapot', price: 30.5}), (cup:Item {sku: '007', title: 'Cup', price: 8})
FOREACH (n IN range(1, 3) |
  CREATE (:User {email: 'u' + n + '@example.com'})-[:PLACED]->(order:Order {number: n, placed: datetime('2025-01-02T03:04:05+01:00')})
  CREATE (order)-[:CONTAINS {units: 2}]->(pot)
  FOREACH (_ IN range(2, n) | MERGE (order)-[:CONTAINS {units: 1}]->(cup)))
"""  # noqa: E501


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """`follow(page)` runs its cartgraph commands, but for `serve`, and returns what each printed."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        printed = []
        for command in re.findall(r'^cartgraph ((?:"[^"]*"|.)*)', "".join(blocks(page, "sh")), re.MULTILINE):
            command, _, file = command.partition(" > ") if '"' not in command else (command, "", "")
            if (words := shlex.split(os.path.expandvars(command), comments=True)) != ["serve"]:
                result = cli(*words)
                assert result.exit_code == 0, (command, result.output)
                printed.append(result.stdout)
                if file:
                    Path(file).write_text(result.stdout, "utf-8")
        return printed

    return run


def settle(shop, page):
    configure(shop)
    with (shop.home / "cartgraph.toml").open("a") as file:
        file.write("\n" + "".join(blocks(page, "toml")).removeprefix("[publish]") + "\n[models.nacf]\nepochs = 2")


def test_the_readme_and_then_two_weeks_of_email_with_no_product_sent_twice(shop, follow):
    tables = simulate(600, products=40)
    log = tables.events.replace({"customer_id": {tables.events["customer_id"][0]: "17850"}})
    tables.products.drop(columns="url", errors="ignore").to_csv("catalogue.csv", index=False)
    for name in ("events.csv", "orders.csv"):
        log.to_csv(name, index=False)
    settle(shop, "docs/email.md")
    assert len(follow("README.md")[-1].splitlines()) == 11
    assert len(shop.store.read(*blocks("README.md", "cypher"), customer="17850")) == 10

    follow("docs/email.md")
    weeks = [pd.read_csv(name, dtype=str, index_col="customer_id") for name in ("week1.csv", "week2.csv")]
    sent = pd.concat([week.filter(regex=r"product_\d_id") for week in weeks], axis=1)
    assert sent.nunique(axis=1).to_dict() == dict.fromkeys(log["customer_id"], 12)
    first = weeks[0].iloc[0]
    product = tables.products.set_index("product_id").loc[first["product_1_id"]]
    assert (first["product_1_name"], float(first["product_1_price"])) == (product["name"], product["price"])
    assert first["product_1_url"] == f"https://shop.example/products/{first['product_1_id']}"
    assert shop.query("best_sellers")["url"].str.startswith("https://shop.example/products/P").all()


def test_rules_aliases_and_impact(shop, follow, cli):
    tea_shop(shop)
    for name in ("rules", "aliases"):
        Path(f"{name}.csv").write_text(*blocks(f"docs/{name}.md", "csv"))
    assert len(follow("docs/rules.md")[1].splitlines()) == 5
    _, theirs, together = follow("docs/aliases.md")
    assert "pin_rule" in theirs and "goes with Red Teapot" in together
    settle(shop, "docs/impact.md")
    assert cli("publish").exit_code == 0
    assert "net revenue per customer" in follow("docs/impact.md")[0]


def test_an_existing_graph_is_read_never_written_and_gets_the_lists_back(shop, follow, monkeypatch):
    """The test's one server plays both parts, which it can since their labels differ."""
    store, address = shop.store, shop.address()
    store.write(THEIR_GRAPH)
    monkeypatch.setenv("SHOP_URI", address.uri.replace("bolt://", "neo4j://"))
    with pytest.raises(DatabaseError, match="NEO4J_FROM_PASSWORD"):
        shop.load_events(cypher="RETURN 1", from_=os.environ["SHOP_URI"])
    monkeypatch.setenv("NEO4J_FROM_PASSWORD", address.password)
    follow("docs/existing-graph.md")
    bought = store.read("MATCH ()-[r:BOUGHT]->(p) RETURN p.id, p.price, count(r), toString(r.last) ORDER BY p.id")
    assert [tuple(row) for row in bought] == [
        ("007", 8, 2, "2025-01-02T02:04:05Z"),
        ("pot", 30.5, 3, "2025-01-02T02:04:05Z"),
    ]

    with pytest.raises(DatabaseError, match="would write"):
        shop.load_products(cypher="MATCH (i:Item) SET i.sku = 'x' RETURN i.sku AS product_id", from_=store.driver)
    assert shop.load_products(cypher="MATCH (i:Item {sku: 'x'}) RETURN i.sku AS sku", from_=store.driver).read == 0

    configure(shop)
    shop.run("popular")
    for _ in range(2):
        exec(*blocks("docs/existing-graph.md", "python"), {"driver": store.driver})
    suggested = store.read("MATCH (:User {email: 'u1@example.com'})-[r:SUGGESTED]->(i) RETURN i.sku ORDER BY r.rank")
    assert [sku for (sku,) in suggested] == ["pot", "007"]
