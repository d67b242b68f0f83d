"""The named queries, and the examples in their docs, on a shop that can be worked out by hand."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pandas as pd
import py2neo
import pytest
from click.testing import CliRunner
from neo4j import GraphDatabase

from cartgraph import Shop
from cartgraph.cli import main
from cartgraph.core.settings import Settings
from cartgraph.core.settings.publish import PublishSettings
from cartgraph.graphstore.lists.query_library import library
from scripts.generate_queries import generated_queries
from tests.lists.shops import FIVE_LINES, events, tea_shop

DOCS = {name: (Path(__file__).parents[2] / "docs" / name).read_text("utf-8") for name in ("cypher.md", "lists.md")}
EXAMPLES = {"customer": "ann", "product": "bag", "cart": ["bag", "pot"], "category": "Kitchen > Teapots"}


def blocks(language):
    return [block for page in DOCS.values() for block in re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)]


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(scope="module")
def shop(wipe, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("files"))
        for name, value in wipe().variables().items():
            patch.setenv(name, value)
        events({"ann": "pot", "v1": "tea hoe"}).to_csv("visitors.csv", index=False)
        pd.read_csv("visitors.csv").to_csv("asked.csv", columns=["customer_id"], index=False)
        pd.read_csv("visitors.csv").to_csv("pairs.csv", columns=["customer_id", "product_id"], index=False)
        with Shop() as shop:
            views = events({"ivy": "pot pot2", "jon": "pot pot2", "kim": "hoe seed"}, "view")
            tea_shop(shop, events({"ann": "tea"}, day=2), views)
            yield shop


@pytest.mark.parametrize(
    ("name", "parameters", "column", "expected"),
    [
        ("for_you", {"customer": "nobody", "n": 2}, "source", ["trending", "trending"]),
        ("for_you", {"customer": "hal", "category": "Teapots", "brand": "bolt"}, "product_id", ["pot3"]),
        ("for_you", {"customer": "nobody", "brand": "Bolt"}, "source", ["trending", "catalogue"]),
        ("for_cart", {"cart": ["hoe", "bag"], "n": 1}, "reason", ["bought with Steel Hoe"]),
        ("similar", {"product": "pot", "n": 2}, "product_id", ["pot2", "pot3"]),
        ("bought_together", {"product": "pot", "n": 1}, "product_id", ["tea"]),
        ("also_viewed", {"product": "pot"}, "product_id", ["pot2"]),
        ("best_sellers", {"n": 3}, "score", [6, 5, 3]),
        ("best_sellers", {"category": "Kitchen", "n": 2}, "product_id", ["pot", "tea"]),
        ("trending", {"category": "Teapots"}, "product_id", ["pot", "pot2"]),
        ("buy_again", {"customer": "ann"}, "times_bought", [2, 1, 1]),
        ("similar_customers", {"customer": "ann", "n": 2}, "customer_id", ["bob", "cat"]),
        ("likely_buyers", {"product": "seed", "n": 3}, "sampled", [False] * 3),
        ("why", {"customer": "hal", "product": "tea"}, "kind", ["bought_with", "similar_to"]),
        ("neighbourhood", {"customer": "hal", "k": 1}, "hop", [1, 1, *[2] * 8]),
        ("associated_categories", {"category": "Tea", "n": 1}, "category", ["Kitchen > Teapots"]),
    ],
)
def test_a_query_gives_what_the_orders_imply(shop, name, parameters, column, expected):
    assert shop.query(name, **parameters)[column].tolist() == expected


def test_likely_buyers_are_those_on_whose_lists_the_product_stands_highest(shop):
    lists = shop.recommend(everyone=True).query("product_id == 'seed'")
    expected = lists.sort_values(["rank", "score", "customer_id"], ascending=[True, False, True])["customer_id"][:4]
    assert shop.query("likely_buyers", product="seed", n=4)["customer_id"].tolist() == expected.tolist()


def test_the_docs_commands_run_and_print_rows(shop):
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    assert len(lines) > 20
    for line in lines:
        result = cli(*shlex.split(line, comments=True)[1:])
        assert result.exit_code == 0 and len(result.stdout.splitlines()) > 1, (line, result.output)


def test_the_docs_cypher_python_and_settings_work(shop):
    assert all(shop.store.read(block, customer="ann") for block in blocks("cypher"))
    names = {"shop": shop, "driver": shop.store.driver}
    for block in blocks("python"):
        exec(block, names)
    assert [len(names[name]) for name in ("plain", "cheap", "lists", "cart", "page", "paths")] == [8, 2, 4, 6, 6, 2]
    assert Settings.checked(tomllib.loads("".join(blocks("toml"))), "the docs").publish == PublishSettings()


@pytest.mark.parametrize("query", library().values(), ids=library())
def test_a_query_declares_its_parameters_and_the_docs_name_them(query):
    body = re.sub("//.*", "", query.text)
    assert set(re.findall(r"\$(\w+)", body)) == {name for name, one in query.parameters.items() if not one.within}
    [row] = [line for line in DOCS["cypher.md"].splitlines() if line.startswith(f"| `{query.name}` |")]
    assert all(f"`{name}`" in (DOCS["cypher.md"] if one.within else row) for name, one in query.parameters.items())


def test_the_text_that_is_shown_runs_in_a_plain_driver(shop):
    records = shop.store.driver.execute_query(cli("query", "for_you", "--show").stdout, customer="ann").records
    assert [record.data() for record in records] == json.loads(
        cli("query", "for_you", "customer=ann", "--format=json").stdout
    )
    assert not shop.store.read(cli("query", "similar", "--show").stdout, product="' OR 1=1 //", n=5)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("for_yu", "did you mean for_you?"),
        ("similar", "needs product"),
        ("similar pot", "KEY=VALUE"),
        ("similar product=pot m=3", "it takes product, n"),
        ("similar product=pot n=-1", "a whole number"),
        ("for_you customer=ann max_price=cheap", "a number"),
        ("for_you customer=ann new_only=perhaps", "true or false"),
        ("similar product=pott", "'pot'"),
    ],
)
def test_a_mistake_is_named(shop, arguments, expected):
    result = cli("query", *arguments.split())
    assert result.exit_code == 1 and expected in result.stderr


def test_the_generated_queries_are_current():
    generated = generated_queries()
    assert len(generated) == 9
    assert [path.name for path, text in generated.items() if path.read_text("utf-8") != text] == []


def test_no_query_raises_a_notification(shop):
    address, found = shop.address(), {}
    with GraphDatabase.driver(address.uri, auth=(address.username, address.password)) as driver:
        for query in library().values():
            values = query.values({name: EXAMPLES[name] for name, one in query.parameters.items() if one.required})
            summary = driver.execute_query(f"CYPHER replan=force {query.text}", query.arguments(values)).summary
            found[query.name] = [one.status_description for one in summary.gql_status_objects if one.is_notification]
    assert {name: texts for name, texts in found.items() if texts} == {}


def test_a_py2neo_client_reads_the_published_edges(shop):
    address = shop.address()
    client = py2neo.Graph(address.uri, auth=(address.username, address.password))
    try:
        expected = shop.recommend("ann")[["product_id", "name", "score", "reason"]].to_numpy().tolist()
        assert [list(record) for record in client.run(FIVE_LINES, customer="ann")] == expected
        edges = client.match((client.nodes.match("Customer", id="ann").first(), None), "RECOMMENDED")
        assert [edge.end_node["id"] for edge in sorted(edges, key=lambda edge: edge["rank"])] == [
            row[0] for row in expected
        ]
    finally:
        client.service.connector.close()


def operators(plan):
    yield plan
    for child in plan.get("children", []):
        yield from operators(child)


def test_no_query_scans_a_label_and_none_works_harder_as_the_best_seller_grows(shop):
    """This adds customers, so it comes last."""
    cases = [
        (query, query.values({name: EXAMPLES[name] for name, one in query.parameters.items() if one.required}))
        for query in library().values()
    ]
    cases.append((library()["for_you"], {"customer": "ann", "n": 9, "category": ["Other"], "brand": ["Sack"]}))

    def hits(first, last):
        shop.store.write(
            """MATCH (bag:Product {id: 'bag'}) UNWIND range($first, $last) AS number
            CREATE (c:Customer {id: 'fan' + number, version: 1})-[:BOUGHT {count: 1, times: [0]}]->(bag),
              (c)-[:RECOMMENDED {rank: 1, score: 1.0, version: 1}]->(bag)""",
            first=first,
            last=last,
        )
        for query, values in cases:
            planned_anew = f"CYPHER replan=force PROFILE {query.text}"
            summary = shop.store.driver.execute_query(planned_anew, query.arguments(values)).summary
            steps = list(operators(summary.profile))
            assert not [step["operatorType"] for step in steps if "Scan" in step["operatorType"]], query.name
            yield query.name, sum(step["dbHits"] for step in steps)

    for (name, before), (_, after) in zip(list(hits(1, 1500)), list(hits(1501, 6000)), strict=True):
        assert 0 < after <= before + 50, name
        assert after < (10_000 if name == "likely_buyers" else 3000), name
