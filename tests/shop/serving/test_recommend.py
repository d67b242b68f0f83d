"""Everyone gets an answer, from the graph as it stands now."""

import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from cartgraph.core.errors import InputError
from cartgraph.graphstore.lists import list_reader
from tests.lists.shops import events, tea_shop

ODD = 'o"dd`$ =1+1\n🫖'


def ids(frame):
    return frame["product_id"].tolist()


def rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_what_sold_out_or_was_bought_since_leaves_the_list_and_it_is_filled_again(shop, store):
    tea_shop(shop, list_length=3, not_bought=True)
    first, second, third = ids(shop.recommend("hal", n=3))
    assert ids(shop.recommend("hal", n=3, live=True)) == [first, second, third]

    store.write("MATCH (p:Product {id: $id}) SET p.available = false", id=first)
    shop.load_events(events({"hal": second}, day=9))
    for live in (False, True):
        after = shop.recommend("hal", n=3, live=live)
        assert after["rank"].tolist() == [1, 2, 3]
        assert not {first, second, "pot"} & set(ids(after))
    after = shop.recommend("hal", n=3)
    assert ids(after)[0] == third
    assert [source == "personal" for source in after["source"]] == [True, False, False]
    assert first not in ids(shop.together("pot", n=2))

    store.write("MATCH (p:Product {id: $id}) SET p.available = true", id=first)
    assert first in ids(shop.recommend("hal", n=3, live=True))


def test_a_repeat_stays_on_the_list_until_it_is_bought_once_more(shop, store):
    tea_shop(shop, list_length=8)
    assert store.read("MATCH ({id: 'ann'})-[r:RECOMMENDED]->(p) WHERE r.repeat RETURN p.id ORDER BY p.id") == [
        ("bag",), ("pot",), ("tea",),
    ]  # fmt: skip
    assert "tea" in ids(shop.recommend("ann", n=7))
    shop.load_events(events({"ann": "tea"}, day=9))
    assert "tea" not in ids(shop.recommend("ann", n=7))


def test_a_reason_speaks_of_a_cart_only_until_the_product_is_removed_and_uses_current_names(shop):
    tea_shop(shop, events({"ivy": "hoe"}, "view"), events({"ivy": "hoe"}, "cart", day=2))

    def reasons(live):
        return shop.recommend("ivy", n=8, live=live).set_index("product_id")["reason"][["hoe", "seed"]].tolist()

    shop.load_products(pd.DataFrame({"product_id": ["hoe"], "name": ["Dutch Hoe"]}))
    in_cart = ["you put this in your cart", "bought with Dutch Hoe, which you put in your cart"]
    assert reasons(live=False) == reasons(live=True) == in_cart
    shop.load_events(events({"ivy": "hoe"}, "remove_from_cart", day=3))
    assert reasons(live=False) == ["you viewed this", "bought with Dutch Hoe"]
    assert reasons(live=True) == ["you viewed this", "bought with Dutch Hoe, which you viewed"]
    given = [{"product_id": "hoe", "event": event} for event in ("cart", "remove_from_cart")]
    assert "cart" not in " ".join(shop.page("for_you", events=given).frame()["reason"])


def test_newcomers_strangers_and_new_products_get_an_answer(shop):
    tea_shop(shop)
    shop.load_events(events({"newcomer": "hoe"}, "view", day=9))
    shop.load_products(pd.DataFrame({"product_id": ["rake"], "category": ["Garden"]}))

    assert shop.recommend("newcomer", n=1)[["product_id", "source"]].to_numpy().tolist() == [["seed", "personal"]]
    stranger = shop.recommend("stranger", n=2)
    assert stranger[["product_id", "source"]].to_numpy().tolist() == [["bag", "trending"], ["pot", "trending"]]
    assert len(shop.recommend("stranger")) == 9

    garden = shop.recommend("ann", category="garden")
    assert garden["source"].tolist() == ["personal", "personal", "catalogue"]
    assert ids(garden)[-1] == "rake"
    assert set(ids(shop.similar("pot3", n=2))) == {"pot", "pot2"}
    partners = shop.together("rake", n=3)  # it has no partners yet, but got alternatives as it was loaded
    assert set(ids(partners)[:2]) == {"hoe", "seed"}
    assert partners["source"].tolist() == ["similar", "similar", "trending"]

    cart = shop.recommend(cart=["pot", "bag"])
    assert ids(cart)[0] == "tea"
    assert len(cart) == 7 and not {"pot", "bag"} & set(ids(cart))


def test_files_go_in_and_ids_come_back_as_they_were_typed(shop, cli, tmp_path, monkeypatch):
    tea_shop(shop, events({"Ida@Example.com": "hoe", "007": "pot", ODD: "hoe"}))

    def file(name, **columns):
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    def first(*options):
        return [
            (row["customer_id"], row["product_id"])
            for row in rows(cli("recommend", *options, "-n", 1, "--format", "csv"))
        ]

    asked = file("asked.csv", customer_id=["007", "IDA@example.com", ODD, "007"])
    assert first("--customers", asked, "--new-only") == [("007", "tea"), ("IDA@example.com", "seed"), (ODD, "seed")]
    assert first("ida@example.com", "--new-only") == [("ida@example.com", "seed")]
    monkeypatch.setattr("cartgraph.shop.serving.recommend.CUSTOMERS_PER_PAGE", 4)
    assert [customer for customer, _ in first("--all")] == list_reader.customers(shop.store)
    assert first("--customers", file("nobody.csv", customer_id=[])) == []
    assert first("ann", "stranger", "--min-price", 1000) == []
    mixed = file("mixed.csv", customer_id=["ann", ""], product_id=["tea", "bag"])
    assert "every row, or in none" in cli("recommend", "ann", "--exclude", mixed).stderr

    visitors = file("visitors.csv", customer_id=["v2", "v1"], product_id=["hoe", "pot"], event="view")
    assert sorted(first("--visitors", visitors, "--new-only")) == [("v1", "tea"), ("v2", "seed")]
    assert first("007", "--only", file("only.csv", product_id=["cup", "hoe", "gone"])) == [("007", "cup")]
    sent = file("sent.csv", customer_id=["007", "ann"], product_id=["tea", "bag"])
    assert first("007", "--new-only", "--exclude", sent) == [("007", "bag")]
    assert first("007", "ann", "bob", "--only", sent) == [("007", "tea"), ("ann", "bag")]

    pairs = file(
        "pairs.csv",
        customer_id=["IDA@example.com"] * 3 + ["x"],
        product_id=["cup", "seed", "cup", "y"],
        note=list("abcd"),
    )
    scored = rows(cli("score", pairs, "--format", "csv"))
    assert list(scored[0]) == ["customer_id", "product_id", "note", "score"]
    assert [(row["customer_id"], row["note"]) for row in scored[:2]] == [
        ("IDA@example.com", "a"),
        ("IDA@example.com", "b"),
    ]
    cup, seed, again, unknown = (float(row["score"]) for row in scored)
    assert 0 < cup == again < seed < 1 and 0 < unknown < 1
    assert shop.score(pd.read_csv(pairs))["score"].tolist() == [cup, seed, again, unknown]


def test_mistakes_get_one_sentence_with_the_nearest_names(shop, cli):
    tea_shop(shop)
    for arguments, expected in [
        (
            ["recommend", "ann", "--category", "Teapts"],
            "nearest is 'Kitchen > Teapots'|nearest are 'Kitchen > Teapots'",
        ),
        (["recommend", "ann", "--brand", "Acne"], "'Acme'"),
        (["recommend", "ann", "--tag", "red"], "nor any other"),
        (["recommend", "--cart", "red tepot"], "'pot' (Red Teapot)"),
        (["similar", "seeed"], "'seed'"),
        (["together", "steel"], "'hoe' (Steel Hoe)"),
        (["explain", "nobody", "pot"], "no customer 'nobody'"),
        (["recommend"], "whom the list is for"),
        (["recommend", "ann", "--all"], "in one way"),
        (["recommend", "ann", "-n", "0"], "from 1 to"),
        (["recommend", "--customers", "absent.csv"], "absent.csv"),
    ]:
        result = cli(*arguments)
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1), arguments
        assert any(option in result.stderr for option in expected.split("|")), result.stderr
    with pytest.raises(InputError, match="no one customer"):
        shop.similar("pot", exclude=events({"ann": "tea"}))


def test_a_stored_list_imports_neither_torch_nor_pandas(shop):
    tea_shop(shop)
    script = """
import sys
from cartgraph.cli import main
for arguments in (["similar", "pot", "-n", "1"], ["query", "trending"], ["recommend", "ann", "--format", "json"]):
    main(arguments, standalone_mode=False)
assert not {"torch", "pandas"} & set(sys.modules)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert len(json.loads(output[output.index("[") :])) == 8
