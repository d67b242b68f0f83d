"""What is on sale after one catalogue file follows another."""

import pytest

from cartgraph.core.errors import InputError
from cartgraph.core.settings.load import LoadSettings
from cartgraph.loaders.products.fees import is_fee
from cartgraph.loaders.products.product import Product

TEES = "product_id,parent_id,name,price,available\nS,TEE,Tee S,10,yes\nM,TEE,Tee M,12,yes\n"


def test_empty_stock_cells_put_nothing_back_on_sale(parse):
    parse.products("product_id,available,published\na,0,1\nb,0,1\nc,0,1\nd,1,0\n")
    assert not any(parse.available("product_id,available,published\na,,\nb,NULL,\nc,#N/A,\nd,1,\n").values())


def test_a_variants_row_changes_only_that_variant(parse):
    parse.products(TEES)
    steps = [("S,no,8", (True, 8)), ("M,no,", (False, 8)), ("TEE,yes,20", (True, 20)), ("S,no,", (True, 20))]
    for row, expected in steps:
        (tee,) = parse.products(f"sku,available,price\n{row}\n").values()
        assert (tee["available"], tee["price"], tee["name"]) == (*expected, "Tee S")


def test_a_variant_that_a_full_catalogue_drops_no_longer_counts(parse):
    parse.products(TEES)
    assert parse.available("product_id,parent_id,name,available\nS,TEE,Tee S,no\n") == {"TEE": False}


def test_a_product_stored_without_its_variants_stock_sells_out_one_variant_at_a_time():
    tee = Product("TEE", {"skus": ["M", "S"], "variants": ["Tee"], "available": True})
    tee = tee.with_variant_entry("S", {"available": False})
    assert tee.get("available") and not tee.with_variant_entry("M", {"available": False}).get("available")


def test_shopify_inventory_adds_up_locations_and_respects_selling_without_stock(parse):
    parse.products(
        "Handle,Title,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Policy\n"
        "a,A,One,A1,shopify,deny\nb,B,One,,shopify,deny\nc,C,One,C1,shopify,continue\n"
    )
    assert parse.available(
        "Handle,Title,Option1 Value,SKU,COO,Location,Available (not editable)\n"
        "a,A,One,A1,,Shop,2\na,A,One,A1,,Depot,not stocked\nb,B,One,,,Shop,-1\nc,C,One,C1,,Shop,0\n"
    ) == {"a": True, "b": False, "c": True}


@pytest.mark.parametrize(
    "text",
    [
        "id,Current Stock Level,Is Organic\na,3,No\nb,0,Yes\n",
        "id,note\na,https://schema.org/InStock\nb,Sold out\n",
        "id,discontinued\na,0\nb,1\n",
        "id,status,Active (0/1)\na,live,1\nb,live,0\n",
        "id,parent_id,available\na,0,1\nb,NULL,0\n",
        "sku,warehouse,qty\na,North,4\na,South,0\nb,North,0\n",
        "id,sku,name,stock,visible\na,A1,Tee,0,yes\n,A2,,unlimited,\nb,B1,Cap,5,no\n,B2,,5,\n",
        "sku,name,option,stock\na,Tee,S,0\nA2,,M,2\nb,Cap,S,0\n",
        '{"id": "a", "variants": [{"id": 1, "available": true}, {"id": 2, "available": false}]}\n'
        '{"id": "b", "variants": [{"id": 3, "available": false}]}\n',
    ],
)
def test_stock_and_visibility_are_found_in_any_shape(parse, text):
    assert parse.available(text) == {"a": True, "b": False}


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("id,status\na,1\nb,2\n", "--status-map 2=", {"status_map": {"2": "no"}}),
        ("id,visibility\na,visible\nb,members\n", "--status-map members=", {"status_map": {"members": "no"}}),
        ("id,on_sale\na,1\nb,0\n", "published=on_sale", {"map": {"published": "on_sale"}}),
        ("id,nimi,julkaistu\na,A,1\nb,B,-1\n", "published=julkaistu", {"map": {"published": "julkaistu"}}),
    ],
)
def test_an_unknown_visibility_is_a_question(parse, text, question, answer):
    with pytest.raises(InputError, match=question):
        parse.products(text)
    assert parse.available(text, **answer) == {"a": True, "b": False}


def test_woocommerces_full_export_is_read_in_any_language(parse):
    def row(id, published, in_stock):
        cells = {0: id, 1: "simple", 3: "Muki", 4: published, 6: "visible", 11: "taxable", 13: in_stock, 22: 1, 25: 9}
        return ",".join(str(cells.get(at, "")) for at in range(37))

    header = ",".join(f"sarake {letter}{other}" for letter in "abcd" for other in "abcdefghij")[: 37 * 10 - 1]
    found = parse.products("\n".join([header, row(1, 1, 1), row(2, -1, 1), row(3, 1, 0)]))
    assert [(one["name"], one["price"], one["available"]) for one in found.values()] == [
        ("Muki", 9, available) for available in (True, False, False)
    ]


def test_descriptions_are_plain_and_short_and_named_columns_become_tags(parse):
    parse.settings = LoadSettings(keep_columns=("Colour", "market"))
    long = "<p>Oak &amp; ash</p><script>x()</script> 1 < 2 " + "word " * 1000
    parse.products(f"id,parent_id,description,tags,colour,market\nS,a,{long},new,red,DE|AT\nM,a,,,Blue,DE\n")
    (tee,) = parse.products("id,Land\na,FR\n", map={"market": "Land"}).values()
    assert tee["description"].startswith("Oak & ash 1 < 2 word") and len(tee["description"]) == 2000
    assert tee["TAGGED"] == ["colour:Blue", "colour:red", "market:FR", "new"]


def test_fees_are_told_from_goods_with_the_same_words():
    fees = ["POSTAGE", "Next Day Carriage", "Shipping & Handling", "Card fee", "E-Gift Card - $25", "Bank Charges"]
    ledger_lines = ["Tip", "Manual", "Discount", "Adjust bad debt", "Shipping (UK)"]
    goods = ["Baby carriage", "Gift card holder", "Postage stamp album", "Coffee", "Service Manual", "Charge 5"]
    assert list(filter(is_fee, fees + ledger_lines + goods)) == fees + ledger_lines
    assert [name for name in fees + ledger_lines + goods if is_fee(name, listed=True)] == fees
    assert not is_fee("Express Delivery", listed=True, categories=["Books"])
