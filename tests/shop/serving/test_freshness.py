"""One process writes and another serves from its caches: no answer is older than an acknowledged write."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE

import pandas as pd

from cartgraph import Shop
from cartgraph.core.errors import ModelError
from cartgraph.shop.model_store import ModelStore
from tests.lists.shops import events, tea_shop

# Reads a kind of load and its one row from each line, and answers when that load has returned.
WRITER = """
import json, sys, pandas, cartgraph
with cartgraph.Shop() as shop:
    for line in sys.stdin:
        kind, row = json.loads(line)
        getattr(shop, f"load_{kind}")(pandas.DataFrame([row]))
        print("acknowledged", flush=True)
"""


async def every_list(shop):
    """Ask for hal's lists and the teapot's in every way that has a cache of its own. Each is a mapping by product."""
    answers = await asyncio.gather(
        shop.recommend_async("hal", n=8),
        shop.recommend_async("hal", n=8, live=True),
        shop.recommend_async("hal", n=3, live=False),
        shop.recommend_async(cart=["pot"], n=8),
        shop.related_async("together", ["pot"], n=1),
        shop.page_async("for_you", customer="hal"),
    )
    *personal, related, page = answers
    lists = [*(answer.items for answer in personal), related["pot"].items, page.lists[0].items]
    return [{row.product_id: row for row in rows} for rows in lists]


def test_every_answer_shows_every_write_that_another_process_has_acknowledged(shop):
    tea_shop(shop)

    async def keep_the_caches_busy():
        while True:
            await every_list(shop)
            await asyncio.sleep(0.01)

    async def scenario(writer):
        async def after(kind, **row):
            writer.stdin.write(json.dumps([kind, row]).encode() + b"\n")
            assert await writer.stdout.readline() == b"acknowledged\n"
            return await every_list(shop)

        assert all("tea" in rows for rows in await every_list(shop))
        assert not any("tea" in rows for rows in await after("products", product_id="tea", available=False))
        lists = await after("products", product_id="tea", available=True, price=6)
        assert {rows["tea"].price for rows in lists} == {6}

        lists = await after("products", product_id="pot", name="Crimson Teapot")
        assert all("bought with Crimson Teapot" in rows["tea"].reason for rows in lists)

        for event, code in (("cart", "in_cart"), ("purchase", "bought_before")):
            lists = await after("events", customer_id="hal", product_id="hoe", event=event, time="2025-03-09")
            assert [lists[at]["hoe"].reason_code for at in (0, 1, 5)] == [code] * 3

        assert not any("tea" in rows for rows in await after("rules", action="block", target="tea"))
        lists = await after("aliases", alias="hal", id="ann")
        assert lists[1]["bag"].reason_code == "bought_before"

    async def main():
        writer = await asyncio.create_subprocess_exec(sys.executable, "-c", WRITER, stdin=PIPE, stdout=PIPE)
        readers = [asyncio.create_task(keep_the_caches_busy()) for _ in range(2)]
        try:
            await scenario(writer)
            assert not any(reader.done() for reader in readers)
        finally:
            for reader in readers:
                reader.cancel()
            writer.stdin.close()
            await writer.wait()

    asyncio.run(main())


def test_a_stored_list_answers_only_while_it_is_up_to_date_and_a_model_that_cannot_score_is_no_error(shop, monkeypatch):
    tea_shop(shop)
    shop.load_products(pd.DataFrame({"product_id": ["cup"], "available": [False]}))
    shop.publish()

    def ask(customer):
        return asyncio.run(shop.recommend_async(customer, n=7))

    shop.load_events(events({"hal": "hoe"}, "view", day=9))
    assert (ask("ann").stored, ask("hal").stored) == (True, False)
    shop.load_products(pd.DataFrame({"product_id": ["cup"], "available": [True]}))
    assert not ask("ann").stored and "cup" in [row.product_id for row in ask("ann").items]

    def refuse(*_):
        raise ModelError("This model is too old to score; run `cartgraph run`.")

    monkeypatch.setattr(ModelStore, "open", refuse)
    with Shop() as old:
        stored = old.recommend("ann", n=5)["product_id"].tolist()
        assert old.recommend("ann", n=5, live=True)["product_id"].tolist() == stored
        assert old.rerank(stored[::-1], customer="ann", weight=1)["product_id"].tolist() == stored
        assert old.recommend(cart="hoe", n=1)[["product_id", "source"]].to_numpy().tolist() == [["seed", "bought_with"]]
        assert len(old.page(["for_you", "similar"], customer="hal", product="pot", n=3).rows()) == 6


def test_a_load_that_is_taken_back_leaves_nothing_in_the_caches_or_the_edges(shop):
    tea_shop(shop)

    def in_cart():
        rows = asyncio.run(shop.recommend_async("hal", n=8)).items
        return [row.product_id for row in rows if row.reason_code == "in_cart"]

    def plain_query():
        cypher = "MATCH (c:Customer)-[r:RECOMMENDED]->(:Product {id: 'tea'}) WHERE r.version = c.version RETURN c.id"
        return sorted(id for (id,) in shop.store.read(cypher))

    for product in ("hoe", "cup"):  # the corrected file differs from the first only in its product
        cart = {"customer_id": "hal", "product_id": product, "event": "cart", "time": "2025-03-09"}
        load = shop.load_events(pd.DataFrame([cart])).load_id
        assert in_cart() == [product]
        shop.unload(load)

    customers = plain_query()
    block = shop.load_rules(pd.DataFrame([{"action": "block", "target": "tea"}])).load_id
    assert customers
    assert not plain_query()
    assert not any("tea" in rows for rows in asyncio.run(every_list(shop)))
    shop.unload(block)
    assert plain_query() == customers
    assert all("tea" in rows for rows in asyncio.run(every_list(shop)))


def test_a_list_that_was_published_from_a_wrong_file_is_not_served_once_that_is_corrected(shop):
    tea_shop(shop)
    cart = pd.DataFrame([{"customer_id": "hal", "product_id": "hoe", "event": "cart", "time": "2025-03-09"}])
    wrong = shop.load_events(cart).load_id
    shop.publish()
    assert asyncio.run(shop.recommend_async("hal", n=3)).stored
    shop.unload(wrong)
    shop.load_events(cart.assign(product_id="cup"))
    assert not asyncio.run(shop.recommend_async("hal", n=3)).stored
