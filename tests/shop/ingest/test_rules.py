"""The merchandiser's rules, on every list."""

import random
from datetime import date, timedelta

import pandas as pd
import pytest

from cartgraph.core.errors import InputError
from cartgraph.cypher import query
from tests.lists.shops import configure, events, simulated_shop, tea_shop

TODAY = date.today()
PERIODS = {
    (None, None): True,
    (TODAY - timedelta(3), TODAY + timedelta(3)): True,
    (None, TODAY - timedelta(3)): False,
    (TODAY + timedelta(3), None): False,
}


def rules(*lines):
    """From lines such as "pin pot", "boost Acme brand 3"."""
    return pd.DataFrame(
        [dict(zip(("action", "target", "kind", "weight"), line.split(), strict=False)) for line in lines]
    )


def listed(frame):
    return list(zip(frame["product_id"], frame["source"], strict=True))


def test_random_rules_filters_and_stock_agree_with_brute_force(shop):
    tables = simulated_shop(shop, "ease")
    products, log = tables.products.set_index("product_id"), tables.events
    buyers = log[log["event"] == "purchase"].groupby("product_id")["customer_id"].nunique()
    regulars = log["customer_id"].value_counts().index[:4].tolist()
    whole = shop.recommend(regulars, n=len(products)).groupby("customer_id")["product_id"].agg(list)
    members = {
        "product": lambda id: [id],
        "brand": lambda brand: products.index[products["brand"] == brand],
        "category": lambda path: products.index[(products["category"] + " > ").str.startswith(f"{path} > ")],
        "tag": lambda tag: products.index[[tag in tags.split(", ") for tags in products["tags"]]],
    }

    def random_rule(rng):
        id, kind = rng.choice(whole[rng.choice(regulars)][:30]), rng.choice([*members, "product"])
        names = {"product": id, "brand": products["brand"][id], "tag": products["tags"][id].split(", ")[0]}
        start, end = rng.choices(list(PERIODS), [3, 3, 1, 1])[0]
        action = rng.choice(["block", "boost", "boost", "pin"] if kind in ("product", "brand") else ["block", "boost"])
        weight = rng.choice([0.25, 2, 3, 10])
        target = names.get(kind, products["category"][id])
        return {"action": action, "kind": kind, "target": target, "weight": weight, "start": start, "end": end}

    def expected(base, qualifies, given, n):
        """`base` is the list with no rules."""
        live = [(line, one) for line, one in enumerate(given) if PERIODS[one["start"], one["end"]]]
        hits = [(line, one, id) for line, one in live for id in members[one["kind"]](one["target"])]
        blocked = {id for _, one, id in hits if one["action"] == "block"}
        pins = sorted(
            (-one["weight"], line, -buyers.get(id, 0), id) for line, one, id in hits if one["action"] == "pin"
        )
        boost = dict.fromkeys(base, 1)
        for _, one, id in hits:
            if one["action"] == "boost" and id in base[:20]:
                boost[id] *= one["weight"]
        head = sorted(base[:20], key=lambda id: (base.index(id) + 1) / boost[id])
        rows = {id: "pin_rule" for *_, id in pins if id in qualifies}
        for id in head + base[20:]:
            rows.setdefault(id, "personal" if boost[id] == 1 else "boost_rule")
        return [row for row in rows.items() if row[0] not in blocked][:n], blocked

    sources = set()
    for seed in range(8):
        rng = random.Random(seed)
        given = list({(one["action"], one["target"]): one for one in (random_rule(rng) for _ in range(6))}.values())
        shop.load_rules(pd.DataFrame(given), complete=True)
        sold_out = rng.sample(list(products.index), 12 * (seed % 2))
        available = set(products.index[products["available"]]) - set(sold_out)
        shop.store.write("MATCH (p:Product) SET p.available = p.id IN $ids", ids=list(available))
        for customer in regulars:
            n, limit = rng.choice([3, 10]), rng.choice([None, products["price"].median()])
            qualifies = {id for id in available if limit is None or products["price"][id] <= limit}
            base = [id for id in whole[customer] if id in qualifies]
            live = listed(shop.recommend(customer, n=n, max_price=limit, live=True))
            assert live == expected(base, qualifies, given, n)[0]

            # A stored list has the published rows to work with, and then fills up from other sources.
            asked = {"id": customer, "n": n, "max_price": limit}
            stored = [(row["product_id"], row["source"]) for row in shop.store.read(query("for_you"), customer=asked)]
            published = [id for id in whole[customer][:20] if id in qualifies]
            wanted, blocked = expected(published, qualifies, given, 99)
            own = [row for row in stored if row[0] in dict(wanted)]
            assert own == wanted[: len(own)]
            assert len(dict(stored)) == n and set(dict(stored)) <= qualifies - blocked
            if limit is None and not sold_out and len(wanted) >= n:
                assert stored == live
            sources |= {source for _, source in stored}
    assert {"personal", "pin_rule", "boost_rule"} <= sources


def test_every_list_takes_the_rules_at_once(shop):
    tea_shop(shop, events({"ivy": "pot pot2 cup", "jon": "pot pot2 cup"}, "view"))
    pair = pd.DataFrame({"action": ["pair"], "target": ["seed"], "with": ["pot"]})
    shop.load_rules(rules("pin hoe", "pin tea", "block tea", "block Sack brand", "boost cup product 1000"), pair)
    plain, paired = [("hoe", "pin_rule"), ("cup", "boost_rule")], [("seed", "pair_rule")]
    lists = [
        (shop.recommend("ann", n=2), plain),
        (shop.recommend("stranger", n=2), plain),
        (shop.recommend("stranger", n=2, live=True), plain),
        (shop.similar("pot", n=1), plain[1:]),
        (shop.similar("pot", n=1, live=True), plain[1:]),
        (shop.query("also_viewed", product="pot", n=1), plain[1:]),
        (shop.query("best_sellers", n=2), plain),
        (shop.query("trending", n=2), plain),
        (shop.query("trending", category="Kitchen", n=1), plain[1:]),
        (shop.together("pot", n=2), paired + plain[1:]),
        (shop.together("pot", n=2, live=True), paired + plain[1:]),
        (shop.together("hoe", n=1, live=True, brand="Leaf"), [("seed", "bought_with")]),
        (shop.recommend(cart="pot", n=3), plain[:1] + paired + plain[1:]),
        (shop.query("for_cart", cart=["pot"], n=3), plain[:1] + paired + plain[1:]),
        (shop.recommend(cart=["seed", "hoe"], n=1), [("pot", "pair_rule")]),
    ]
    assert [listed(found) for found, _ in lists] == [wanted for _, wanted in lists]
    assert shop.recommend(cart="pot", n=2)["reason"].tolist() == ["picked by the shop", "goes with Red Teapot"]
    assert shop.query("buy_again", customer="ann")["product_id"].tolist() == ["pot"]
    for live in (False, True):
        assert set(shop.recommend("ann", live=live)["product_id"]) == {"pot", "pot2", "pot3", "cup", "hoe", "seed"}

    # A pin gives way to a filter, to the shop's own setting, and to being sold out.
    assert shop.recommend("eve", n=1, not_bought=True)["product_id"].tolist() == ["cup"]
    configure(shop, not_bought=True)
    shop.publish()
    assert [shop.recommend(who, n=1)["product_id"][0] for who in ("eve", "ann")] == ["cup", "hoe"]
    shop.load_products(pd.DataFrame({"product_id": ["hoe"], "available": [False]}))
    assert [shop.recommend("ann", n=1, live=live)["product_id"][0] for live in (False, True)] == ["cup", "cup"]


def test_a_rule_that_names_nothing_is_kept_reported_and_holds_once_it_does(shop, cli):
    tea_shop(shop)
    [note] = shop.load_rules(rules("pin lamp", "block nova brand", "pin pot3")).notes
    assert "line 1 (pin product lamp), line 2 (block brand nova)." in note
    shop.load_products(pd.DataFrame({"product_id": ["lamp", "pot3"], "brand": [None, "Nova"]}))
    assert listed(shop.recommend("ann", n=1)) == [("lamp", "pin_rule")]
    assert "pot3" not in set(shop.recommend("ann")["product_id"])

    shop.load_rules(rules("pin lamp").assign(end="2020-01-31"))
    assert "pin,product,lamp,,1.0,,2020-02-01T00:00:00+00:00,1,false" in cli("rules", "--format", "csv").stdout
    assert len(shop.rules()) == 3
    assert cli("load", "rules", "-", "--complete", input="action,target\n").exit_code == 0
    assert shop.rules().empty and not shop.store.read("MATCH ()-[r]->() WHERE r.rule IS NOT NULL RETURN r")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("promote,pot,,,,,", "an action that is not block, pin, boost or pair"),
        ("pin,pot,colour,,,,", "a kind that is not"),
        ("pin,,brand,,,,", "no target"),
        ("pair,pot,,,,,", "no other product"),
        ("block,pot,,tea,,,", "only a pair"),
        ("boost,pot,,,-1,,", "a weight"),
        ("boost,pot,,,much,,", "unreadable weight"),
        ("pin,pot,,,,soon,", "unreadable start"),
        ("pin,pot,,,,2025-03-02,2025-03-01", "an end that is not after"),
        ("pin,pot", "fewer fields"),
    ],
)
def test_a_malformed_rule_refuses_its_file_with_the_line(shop, tmp_path, row, cause):
    (tmp_path / "rules.csv").write_text(
        f"action,target,kind,with,weight,start,end\npin,tea,,,,,\n{row}\npin,cup,,,,,\n"
    )
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        shop.load_rules(tmp_path / "rules.csv", dry_run=True)


def test_rules_name_placements_and_catalogue_columns_and_filters_name_columns(shop):
    settings = '[load]\nkeep_columns = ["Colour", "market"]\n[placements.home]\nlist = "for_you"'
    tea_shop(shop, settings=settings)
    columns = {"colour": ["Red", "blue", "red"], "market": ["de, fr", "de", "fr"]}
    shop.load_products(pd.DataFrame({"product_id": ["pot", "pot2", "cup"], **columns}))

    def found(frame):
        return sorted(frame["product_id"])

    assert found(shop.recommend("ann", where={"colour": "red"})) == ["cup", "pot"]
    assert found(shop.recommend("ann", where=["colour=red", "colour=blue", "market=DE"])) == ["pot", "pot2"]
    assert found(shop.query("for_you", customer="ann", where=["colour=red", "market=de"])) == ["pot"]
    assert found(shop.page("trending", where="market=xx").frame()) == []
    with pytest.raises(InputError, match="column 'size'"):
        shop.recommend("ann", where="size=L")

    given = rules("pin pot3", "pin hoe", "pin seed", "block blue colour")
    report = shop.load_rules(given.assign(placement=["home", "similar; trending", "hme", None]))
    assert "hme" in " ".join(report.notes)
    assert shop.rules()["placement"].fillna("").tolist() == ["home", "similar, trending", "hme", ""]

    def pinned(frame):
        assert "pot2" not in set(frame["product_id"])
        return frame["product_id"][frame["source"] == "pin_rule"].tolist()

    assert pinned(shop.page("home", customer="ann").frame()) == ["pot3"]
    for rows in (shop.similar("pot", n=2), shop.similar("pot", live=True), shop.query("trending")):
        assert pinned(rows) == ["hoe"]
    for rows in (
        shop.recommend("ann"),
        shop.recommend("ann", live=True),
        shop.together("pot"),
        shop.query("best_sellers"),
    ):
        assert pinned(rows) == []
    with pytest.raises(InputError, match="blocks hold everywhere"):
        shop.load_rules(rules("block tea").assign(placement="home"))
