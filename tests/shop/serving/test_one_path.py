"""On a simulated shop: stored and live lists agree, filters match brute force, and reasons are true."""

import json
import random
import re

import pandas as pd
import pytest
from click.testing import CliRunner

from cartgraph.cli import main
from cartgraph.cypher import query
from tests.lists.shops import FIVE_LINES, simulated_shop


@pytest.fixture(scope="module")
def shop(module_shop):
    """With its `products` and `events` beside it. These tests only read."""
    tables = simulated_shop(module_shop, "nacf")
    module_shop.products, module_shop.events = tables.products.set_index("product_id"), tables.events
    module_shop.regulars = tables.events["customer_id"].value_counts().index[:40].tolist()
    return module_shop


def test_straight_after_a_publish_stored_lists_equal_live_ones(shop):
    people = [*shop.events["customer_id"].unique(), "stranger"]
    stored = shop.recommend(people, n=20)
    assert len(stored) == 20 * len(people)
    pd.testing.assert_frame_equal(stored, shop.recommend(people, n=20, live=True), atol=1e-4)
    for product in shop.products.index[::20]:
        for related in (shop.similar, shop.together):
            pd.testing.assert_frame_equal(related(product, n=2), related(product, n=2, live=True), atol=1e-4)


def test_a_longer_list_than_was_published_continues_the_stored_one(shop):
    longer = shop.recommend(shop.regulars[0], n=30)
    assert (longer["source"] == "personal").sum() == 30
    assert longer["product_id"][:10].tolist() == shop.recommend(shop.regulars[0])["product_id"].tolist()


def test_the_five_line_query_returns_what_recommend_prints(shop):
    customer = shop.regulars[0]
    printed = json.loads(CliRunner().invoke(main, ["recommend", customer, "--format", "json"]).stdout)
    assert len(printed) == 10
    assert [tuple(record) for record in shop.store.read(FIVE_LINES, customer=customer)] == [
        (row["product_id"], row["name"], row["score"], row["reason"]) for row in printed
    ]


@pytest.mark.parametrize("seed", range(25))
def test_filters_agree_with_brute_force(shop, seed):
    rng, products, events = random.Random(seed), shop.products, shop.events
    customer, like = rng.choice([*shop.regulars, "stranger"]), products.iloc[rng.randrange(len(products))]
    choices = {
        "category": rng.choice([like["category"], like["category"].split(" > ")[0]]),
        "brand": [like["brand"], rng.choice(list(products["brand"]))],
        "tag": like["tags"].split(", ")[0],
        "min_price": like["price"] / rng.choice([1, 3]),
        "max_price": like["price"] * rng.choice([1, 3]),
        "only": rng.sample(list(products.index), 60),
        "exclude": rng.sample(list(products.index), 30),
        "not_bought": True,
        "new_only": True,
    }
    filters, n = dict(rng.sample(sorted(choices.items()), rng.randint(1, 3))), rng.choice([1, 5, 12])
    own = events[events["customer_id"] == customer]
    passes = {
        "category": lambda p, given: f"{p.category} > ".startswith(f"{given} > "),
        "brand": lambda p, given: p.brand in given,
        "tag": lambda p, given: given in p.tags.split(", "),
        "min_price": lambda p, given: p.price >= given,
        "max_price": lambda p, given: p.price <= given,
        "only": lambda p, given: p.Index in given,
        "exclude": lambda p, given: p.Index not in given,
        "not_bought": lambda p, _: p.Index not in set(own["product_id"][own["event"] == "purchase"]),
        "new_only": lambda p, _: p.Index not in set(own["product_id"]),
    }
    good = {p.Index for p in products.itertuples() if p.available and all(passes[k](p, v) for k, v in filters.items())}

    everything = shop.recommend(customer, n=len(products))["product_id"].tolist()
    expected = [product for product in everything if product in good][:n]
    assert len(expected) == min(n, len(good))
    assert shop.recommend(customer, n=n, **filters)["product_id"].tolist() == expected

    if "only" not in filters:
        rows = shop.store.read(query("for_you"), customer={"id": customer, "n": n, **filters})
        found = [row["product_id"] for row in rows]
        published = [] if customer == "stranger" else [product for product in everything[:20] if product in good][:n]
        assert found[: len(published)] == published
        assert len(set(found)) == len(found) and set(found) <= good
        # What they have touched may be on their own list, but never fills it.
        assert len(found) >= min(n, len(good - set(own["product_id"])))


def test_a_cap_keeps_the_best_of_each_category(shop):
    everything = shop.recommend(shop.regulars[0], n=len(shop.products))["product_id"]
    expected = everything[everything.groupby(everything.map(shop.products["category"])).cumcount() < 2][:25]
    assert shop.recommend(shop.regulars[0], n=25, per_category=2)["product_id"].tolist() == expected.tolist()


def test_every_reason_is_true_of_the_shops_own_files(shop):
    events, products = shop.events, shop.products
    did = set(zip(events["customer_id"], events["event"], events["product_id"], strict=True))
    visits = events.groupby(["event", "product_id"])["session_id"].agg(set)
    named = products.reset_index().groupby("name")["product_id"].agg(list)
    alike = {tuple(record) for record in shop.store.read("MATCH (a)-[:SIMILAR_TO]-(b) RETURN a.id, b.id")}
    kinds = {"viewed": "view", "put in your cart": "cart", "bought": "purchase"}
    own = {"you viewed this": "view", "you put this in your cart": "cart", "you bought this before": "purchase"}

    def true(customer, product, reason):
        if reason in own:
            return (customer, own[reason], product) in did
        if reason in ("a best seller", "bought by other customers"):
            return ("purchase", product) in visits
        if reason in ("trending now", "has drawn other shoppers", "in the catalogue"):
            return reason == "in the catalogue" or product in set(events["product_id"])
        link, name, kind = re.fullmatch(r"(.+? with|similar to|.+, like) (.+), which you (.+)", reason).groups()
        return any((customer, kinds[kind], other) in did and linked(link, product, other) for other in named[name])

    def linked(link, product, other):
        if link.endswith("with"):
            event = kinds[link.split()[-2]]
            return len(visits[event, product] & visits[event, other]) >= (3 if link.startswith("often") else 1)
        if link == "similar to":
            return (product, other) in alike
        word, value = link.removesuffix(", like").split(" ", 1)
        column = {"by": "brand", "in": "category", "tagged": "tags"}[word]
        return all(value in products[column][id] for id in (product, other))

    lists = shop.recommend(everyone=True)
    assert [row for row in lists.itertuples() if not true(row.customer_id, row.product_id, row.reason)] == []
    assert lists["reason"].str.contains("which you").mean() > 0.5


def test_every_path_in_an_explanation_exists_and_passes_no_other_customer(shop):
    facts = {tuple(record) for record in shop.store.read("MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id")}
    kinds = set()
    for row in shop.recommend(shop.regulars[::10], n=5).itertuples():
        found = shop.explain(row.customer_id, row.product_id)
        assert (found.rank, found.reason) == (row.rank, row.reason)
        assert found.attention and sum(map(abs, found.shares.values())) == pytest.approx(1)
        for link in found.paths:
            steps = link.path.steps
            assert all((step.subject.id, step.predicate, step.object.id) in facts for step in steps) != (
                link.kind == "unpublished"
            )
            nodes = [node for step in steps for node in (step.subject, step.object)]
            assert [node.id for node in nodes if node.label == "Customer"] == [row.customer_id]
            assert row.product_id in (steps[-1].subject.id, steps[-1].object.id)
            kinds.add(link.kind)
    assert {"own", "viewed_with", "similar_to", "attribute"} <= kinds

    printed = CliRunner().invoke(main, ["explain", row.customer_id, row.product_id, "--format", "json"]).stdout
    assert [path["text"] for path in json.loads(printed)["paths"]] == [str(link.path) for link in found.paths]


def test_an_explanation_follows_the_lists_options_and_starts_with_the_reasons_path(shop):
    rows = shop.recommend(shop.regulars[::5], n=100, new_only=True).dropna(subset="reason_product_id")
    rows = pd.concat([rows.groupby("reason_code").head(2), rows.groupby("reason_code").tail(2)])
    assert set(rows["reason_code"].str.startswith("same_")) == {True, False}  # shared attributes, and links
    for row in rows.itertuples():
        found = shop.explain(row.customer_id, row.product_id, paths=1, n=100, new_only=True)
        assert (found.rank, found.reason) == (row.rank, row.reason)
        event, link, *_ = found.paths[0].path.steps
        assert event.object.id == row.reason_product_id
        is_attribute = row.reason_code.startswith("same_")
        assert link.object.name in row.reason if is_attribute else link.predicate.lower().startswith(row.reason_code)

    printed = CliRunner().invoke(main, ["explain", *rows.iloc[0][["customer_id", "product_id"]], "--new-only"]).stdout
    assert re.search(rf"rank +{rows.iloc[0]['rank']}\b", printed)
