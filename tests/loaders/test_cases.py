"""Small exports, with invented values, that each stand for one way in which a file can be misread."""

from pathlib import Path

import pytest

from cartgraph.core.errors import InputError
from cartgraph.loaders.formats.workbook_size import measure_workbook


def test_na_is_no_customer(parse):
    assert parse.events("na_customers.csv", columns="customer_id") == [
        "guest:11",
        "guest:12",
        "55",
        "guest:14",
        "guest:15",
    ]


def test_snowplow_visitors_stand_in_for_null_users(parse):
    assert parse.events("null_customers.csv", columns="customer_id, event, utc") == [
        ("v1", "view", "2023-04-01 09:00"),
        ("v1", "cart", "2023-04-01 09:01"),
        ("v3", "purchase", "2023-04-03 11:00"),
        ("v2", "view", "2023-04-02 10:00"),
        ("v4", "view", "2023-04-04 11:01"),
    ]


def test_customer_0_with_several_addresses_is_several_people(parse):
    people = parse.events("woo_guest_zero.csv", columns="customer_id")
    assert len(set(people)) == 4 and people[2] == "7" and "0" not in people


@pytest.mark.parametrize(
    ("file", "times"),
    [
        ("hm_transactions.csv", ["2021-03-01 00:00", "2021-04-17 00:00", "2021-05-23 00:00"]),
        ("recbole.inter", ["2020-09-13 12:26", "2020-09-14 13:26"]),
        ("compact.csv", ["2025-06-14 00:00", "2025-06-14 09:30", "2025-06-14 09:30", "2025-06-14 09:00"]),
        ("zones.csv", ["2025-06-01 17:30", "2025-06-01 07:30", "2025-06-01 07:30", "2025-06-02 01:30", None, None]),
        ("gorse_feedback.csv", ["2023-06-01 10:00", "2023-06-02 10:00", "2023-06-03 10:00"]),
    ],
)
def test_times_are_found_and_read(parse, file, times):
    assert parse.events(file, columns="utc") == times


def test_declined_and_expired_orders_are_not_paid(parse):
    assert parse.events("statuses.csv", columns="paid") == [True, False, False, False]


def test_an_unreadable_price_keeps_its_row_and_the_old_price(parse):
    parse.products("product_id,price\nP1,5\n")
    sold_out = parse.products("stock_price_text.csv")["P1"]
    assert (sold_out["available"], sold_out["price"]) == (False, 5)
    assert "'Call us'" in parse.sources[0].notes[0]


def test_magento_variants_are_sold_through_their_parent(parse):
    found = parse.products("magento_products.csv")
    assert {id: (one["available"], one["price"]) for id, one in found.items()} == {
        "COAT": (True, 80),
        "HAT": (False, 20),
        "SCARF": (True, 30),
    }
    assert found["COAT"]["IN_CATEGORY"] == ["Outdoor > Coats", "Sale"]
    assert parse.events("user,sku\nc,COAT-M\nc,long-scarf\n", columns="product_id") == ["COAT", "SCARF"]


def test_woocommerce_is_read_in_german(parse):
    assert {id: (one["available"], one["price"]) for id, one in parse.products("woo_products_de.csv").items()} == {
        "LOEFFEL": (True, 12.5),
        "SCHALE": (False, 30),
        "BRETT": (False, 40),
        "SCHUERZE": (True, 25),
    }


def test_woocommerce_pending_products_are_off_sale_and_entities_are_decoded(parse):
    found = parse.products("woo_pending.csv")
    assert {id: one["available"] for id, one in found.items()} == {"MUG": False, "CAP": False, "PEN": True}
    assert (found["PEN"]["name"], found["PEN"]["price"], found["CAP"]["IN_CATEGORY"]) == (
        "Pen & Ink",
        9,
        ["Hats & Caps"],
    )


def test_shopify_inventory_changes_only_stock(parse):
    before = parse.products("shopify_draft_before_inventory.csv")
    assert parse.products("shopify_inventory.csv") == before and not before["mug"]["available"]


def test_stock_by_variant_id_updates_its_product(parse):
    assert parse.available("merchant_group.tsv") == {"MUG": True}
    assert parse.available("merchant_supplemental.tsv") == {"MUG": False}


def test_merchant_feeds_keep_second_categories_and_quotes(parse):
    assert parse.products("merchant_atom.xml")["A"]["IN_CATEGORY"] == ["A > B", "C > D"]
    found = parse.products("merchant_shipping_price.tsv")
    assert found["A"]["IN_CATEGORY"] == ["Gifts > Cheap", "Home > Mugs"]
    assert [(one["name"], one["price"], one["available"]) for one in found.values()] == [
        ("Mug", 9, True),
        ("Cap", 9, True),
        ('12" Pan', 9, False),
        ('"Big" Pan', 9, True),
    ]


def test_a_shopify_sku_loses_its_apostrophe(parse):
    parse.products("shopify_apostrophe_products.csv")
    assert parse.events("shopify_apostrophe_orders.csv", columns="product_id") == ["paper-bags", "oak-spoon"]


def test_ga4_ids_beat_names(parse):
    assert parse.events("ga4_same_name.jsonl", columns="product_id") == ["A1", "B7"]
    one_brand = Path(parse.sources[0].name).read_text().replace("South", "North")
    parse.products("ga4_same_name_catalogue.csv")
    assert parse.events(one_brand, columns="product_id") == ["A1", "B7"]


def test_ga4_refunds_find_their_purchases_by_transaction(parse):
    rows = parse.events("ga4_refunds.jsonl", columns="event, customer_id, product_id, order_id")
    assert [row[0] for row in rows] == ["purchase"] * 3 + ["refund"] * 3
    assert [row[1:] for row in rows[:3]] == [row[1:] for row in rows[3:]]
    assert parse.skipped == {}


def test_a_ga4_purchase_that_is_sent_again_counts_once(parse):
    assert parse.events("ga4_duplicate_purchase.jsonl", columns="event, quantity") == [("purchase", 1), ("refund", 1)]


def test_ga4_rows_without_consent_are_skipped(parse):
    assert parse.events("ga4_consent.jsonl", columns="event") == ["view", "purchase"]
    assert parse.skipped == {"a visitor who gave no consent": 3}


def test_a_web_log_has_only_people_and_finds_products_by_their_address(parse):
    parse.products("woo_for_log.csv")
    assert parse.events("shop_urls.log", columns="product_id, event") == [
        ("MUG", "view"),
        ("cap", "view"),
        ("MUG", "cart"),
    ]
    assert parse.skipped == {"a crawler": 2, "not an address of a product (see --url)": 2}


def test_a_web_log_may_name_its_virtual_host(parse):
    assert parse.events("apache_vhost_combined.log", columns="product_id, event") == [("mug", "view")] * 3


def test_woocommerce_orders_keep_quantities_and_refunds(parse):
    assert parse.events("woo_orders_lines.csv", columns="product_id, quantity, paid") == [
        ("SPOON", 1, True),
        ("BOWL", 2, True),
        ("TRAY", 1, False),
    ]
    assert parse.events("woo_orders_wide.csv", columns="product_id, quantity, price, customer_id = '7'") == [
        ("BOWL", 2, 30, False),
        ("SPOON", 1, 12, False),
        ("BOWL", 1, 30, True),
    ]


def test_lines_with_only_an_order_id_are_guests(parse):
    assert parse.events("order_lines.csv", columns="customer_id") == ["guest:1", "guest:1", "guest:2"]


@pytest.mark.parametrize("files", [("order_heads.csv", "order_lines.csv"), ("order_lines.csv", "order_heads.csv")])
def test_order_headers_give_their_lines_a_customer_and_a_time(parse, files):
    assert parse.events(*files, columns="customer_id, product_id, utc") == [
        ("ANNEX", "1", "2023-01-15 00:00"),
        ("ANNEX", "2", "2023-01-15 00:00"),
        ("BOBEX", "1", "2023-02-20 00:00"),
    ]


def test_a_basket_a_line_needs_the_option_that_the_message_names(parse):
    with pytest.raises(InputError, match="--baskets"):
        parse.events("baskets.csv")
    guests = parse.events("baskets.csv", columns="customer_id", baskets=True)
    assert (len(set(guests)), len(guests)) == (4, 10)


def test_a_file_with_no_header_has_its_columns_named_by_position(parse):
    with pytest.raises(InputError, match=r"no header line.*--map product_id=N"):
        parse.events("headerless.csv")
    rows = parse.events("headerless.csv", map={"customer_id": "1", "product_id": "2", "time": "5"})
    assert rows == [("7", "3001", "view"), ("7", "3002", "cart"), ("8", "3001", "purchase"), ("9", "3003", "view")]


def test_a_known_word_in_the_data_does_not_make_a_header(parse):
    assert list(parse.products("recbole.item")) == ["31", "32", "33"]


def test_lists_inside_a_record_become_rows(parse):
    assert sorted(parse.events("otto.jsonl", columns="utc, customer_id, product_id, event")) == [
        ("2023-03-28 10:40", "guest:1", "41", "view"),
        ("2023-03-28 10:41", "guest:1", "41", "cart"),
        ("2023-03-28 10:42", "guest:1", "41", "purchase"),
        ("2023-03-29 11:40", "guest:2", "42", "view"),
    ]
    assert parse.events("segment.jsonl") == [
        ("a1", "SPOON", "view"),
        ("u1", "SPOON", "cart"),
        ("u1", "BOWL", "purchase"),
        ("u1", "SPOON", "purchase"),
    ]


def test_goods_are_not_fees_for_a_word_in_their_names(parse):
    assert all(parse.available("goods_not_fees.csv").values())


def test_only_http_and_relative_links_are_kept(parse):
    found = parse.products(
        "unsafe_urls.csv", "product_id,url,image\np3,/p/a:b?x=1,img/a b.jpg\np4,JavaScript\t:x,//cdn/a\n"
    )
    assert [(one["url"], one["image"]) for one in found.values()] == [
        (None, None),
        (None, "https://shop.example/cup.jpg"),
        ("/p/a:b?x=1", "img/a b.jpg"),
        (None, "//cdn/a"),
    ]


def test_a_workbook_is_measured_before_it_is_opened(parse):
    with pytest.raises(InputError, match=r"bytes of text, and the limit is"):
        parse.events("shared_string.xlsx")
    assert measure_workbook(Path(__file__).with_name("cases") / "stray_Z1048576.xlsx").has_far_rows
    assert parse.events("stray_Z1048576.xlsx") == [("ann", "pot", "purchase")]
    assert parse.skipped == {"more fields than the header": 1}
