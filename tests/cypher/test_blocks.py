"""A block holds in every query: the library's, the README's, and those that shops pasted from the first release."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

from cartgraph.graphstore.lists.query_library import library
from tests.lists.shops import FIVE_LINES, archived, configure, tea_shop

PASTED = {path.stem: path.read_text("utf-8") for path in Path(__file__).with_name("first_release").glob("*.cypher")}
ARGUMENTS = {"customer": "ann", "product": "pot", "cart": ["pot"], "category": None, "n": 10}


def products(shop, text):
    return [record.get("product_id") or record["p.id"] for record in shop.store.read(text, **ARGUMENTS)]


def test_a_blocked_product_leaves_every_query_and_returns_when_the_block_is_over(shop):
    tea_shop(shop)
    texts = [FIVE_LINES, *PASTED.values(), *(library()[name].text for name in PASTED)]

    def every_list():
        return [products(shop, text) for text in texts]

    before = every_list()
    assert before[1 : len(PASTED) + 1] == before[len(PASTED) + 1 :]
    assert sum("tea" in rows for rows in before) >= 13
    without_tea = [[id for id in rows if id != "tea"] for rows in before]

    shop.load_rules(pd.DataFrame({"action": ["block"], "target": ["tea"]}))
    assert every_list() == without_tea
    assert shop.store.read("MATCH (p:Product {id: 'tea'}) RETURN p.available")[0][0] is True
    shop.load_rules(pd.DataFrame({"action": [], "target": []}), complete=True)
    assert every_list() == before

    # Lists that are written during a block keep their rows for afterwards.
    shop.load_rules(pd.DataFrame({"action": ["block"], "target": ["tea"]}))
    archived(shop, "popular")
    configure(shop, max_repeats=2)
    shop.publish()
    assert not any("tea" in rows for rows in every_list())
    assert products(shop, FIVE_LINES)[:2] == ["bag", "pot"] and "tea" not in products(shop, FIVE_LINES)

    end = datetime.now(UTC) + timedelta(seconds=1.5)
    shop.load_rules(pd.DataFrame({"action": ["block"], "target": ["tea"], "end": [end.isoformat()]}))
    meanwhile = [shop.recommend("hal", n=3, live=live)["product_id"].tolist() for live in (False, True)]
    assert datetime.now(UTC) > end or not any("tea" in rows for rows in meanwhile)
    time.sleep(max((end - datetime.now(UTC)).total_seconds(), 0))
    for live in (False, True):
        assert shop.recommend("hal", n=3, live=live)["product_id"].tolist() == ["bag", "pot", "tea"]
    shop.publish()
    assert "tea" in [record["p.id"] for record in shop.store.read(FIVE_LINES, customer="hal")]
    assert "tea" not in products(shop, FIVE_LINES)  # it would be ann's third repeat
    assert not shop.store.read("MATCH ()-[r]->() WHERE r.version < 0 RETURN r")
