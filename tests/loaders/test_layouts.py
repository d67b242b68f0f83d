"""Each layout, on a small file of our own in its shape."""

import json

import pytest

from cartgraph.core.errors import InputError


def picked(report, *names):
    return [tuple(row[name] for name in names) for row in report.sample]


def test_shopify_orders_share_their_first_lines_fields(dry):
    report = dry(
        "events",
        "Name,Email,Financial Status,Created at,Cancelled at,"
        "Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku\n"
        "#1,A@example.com,refunded,2024-01-01 10:00:00 -0500,,1,Mug,5.00,M1\n"
        "#1,,,,,2,Gift Card - $10,10.00,\n"
        "#2,a@EXAMPLE.com,paid,2024-01-02 10:00:00 -0500,,1,Mug,5.00,M1\n"
        "#3,,paid,2024-01-03 10:00:00 -0500,,1,Mug,5.00,M1\n",
    )
    assert report.counts == {
        "views": 0,
        "carts": 0,
        "purchases": 4,
        "refunds": 2,
        "customers": 1,
        "guests": 1,
        "products": 2,
    }
    assert [row["time"].isoformat() for row in report.sample[:2]] == ["2024-01-01T15:00:00+00:00"] * 2
    assert list(report.fees) == ["Gift Card - $10"]


def test_shopify_variants_roll_up_to_their_handle(dry):
    report = dry(
        "products",
        "Handle,Title,Tags,Status,Option1 Value,Variant Price,"
        "Variant Inventory Tracker,Variant Inventory Qty,Image Src\n"
        'a,Top,"women, cotton",active,S,30,shopify,0,1.jpg\na,,,,M,25,shopify,2,\na,,,,,,,,2.jpg\n'
        "b,Sold out,,active,S,9,shopify,0,\nb,,,,,,,,3.jpg\n"
        "c,Draft,,draft,S,9,,0,\nc,,,,M,9,,0,\n"
        "d,Untracked,,active,S,9,,0,\n",
    )
    assert picked(report, "product_id", "name", "tags", "price", "available") == [
        ("a", "Top", ["cotton", "women"], 25, True),
        ("b", "Sold out", None, 9, False),
        ("c", "Draft", None, 9, False),
        ("d", "Untracked", None, 9, True),
    ]


def test_woocommerce_gives_the_price_in_force_and_hides_the_hidden(dry):
    report = dry(
        "products",
        "ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Sale price,Regular price,Date sale price ends,"
        "Categories,Parent\n"
        '1,variable,a,Tee,1,visible,0,,,,"Clothes > Tees, Red\\, white",\n'
        "2,variation,a-s,Tee - S,1,visible,1,8,20,,,a\n3,variation,,Tee - M,1,visible,0,,7,,,id:1\n"
        "4,simple,b,Cap,1,hidden,1,1,9,2020-01-01,,\n5,simple,,Belt,-1,visible,1,,5,,,\n",
    )
    assert picked(report, "product_id", "category", "price", "available") == [
        ("5", None, 5, False),
        ("a", ["Clothes > Tees", "Red, white"], 7, True),
        ("b", None, 9, False),
    ]


def test_a_merchant_feed_groups_its_items_and_survives_being_cut_off(dry):
    def item(id, group, price, stock, more=""):
        return (
            f"<item><g:id>{id}</g:id><g:item_group_id>{group}</g:item_group_id><title>Lamp</title><link>x</link>"
            f"<g:shipping><g:price>1 EUR</g:price></g:shipping><g:price>{price} EUR</g:price>"
            f"<g:availability>{stock}</g:availability>{more}</item>"
        )

    items = item(1, "g", 20, "out of stock") + item(2, "g", 30, "in_stock", "<g:sale_price>15 EUR</g:sale_price>")
    feed = f'<rss xmlns:g="http://base.google.com/ns/1.0"><channel>{items}{item(3, "", 9, "out_of_stock")}<item><g:i'
    report = dry("products", feed)
    assert picked(report, "product_id", "price", "available") == [("3", 9, False), ("g", 15, True)]
    assert report.skipped == {"cut off": 1}


def test_ga4_takes_the_chosen_item_of_a_list_and_every_item_of_a_purchase(dry):
    def event(name, *quantities):
        items = [{"item_id": f"{name}{n}", "item_name": f"Item {n}", "quantity": q} for n, q in enumerate(quantities)]
        session = [{"key": "ga_session_id", "value": {"int_value": 77}}]
        row = {
            "event_name": name,
            "event_timestamp": 1711377000000000,
            "user_id": "(not set)",
            "user_pseudo_id": "1.50",
        }
        return json.dumps(row | {"event_params": session, "items": items, "ecommerce": {"transaction_id": "T"}})

    lines = [event("add_to_cart", None, 1), event("view_item", None, None), event("purchase", 1, 2), event("scroll")]
    report = dry("events", "\n".join(lines))
    assert sorted(picked(report, "customer_id", "product_id", "event", "session_id")) == [
        ("1.50", "Item 0", "purchase", "T"),
        ("1.50", "Item 1", "cart", "77"),
        ("1.50", "Item 1", "purchase", "T"),
    ]
    assert (report.read, report.stored) == (4, 2)


def test_invoice_lines_cancel_by_their_number_or_a_negative_quantity(dry):
    retail = dry(
        "events",
        "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID\n"
        "1,A,Mug,2,2011-01-01,2.5,7.0\nC2,A,Mug,-2,2011-01-02,2.5,7.0\n3,A,Mug,1,2011-01-02,2.5,\n4,A,lost,-9,2011-01-03,0,\n",
    )
    assert picked(retail, "customer_id", "event", "quantity") == [
        ("7", "purchase", 2),
        ("7", "refund", 2),
        ("guest:3", "purchase", 1),
    ]
    other = dry("events", "Invoice Number,Customer No,Item Code,Qty\nC1,7,A,2\nC2,7,A,-2\n")
    assert picked(other, "event", "session_id") == [("purchase", "C1"), ("refund", "C2")]


def test_retailrocket_keeps_each_propertys_latest_value(dry):
    text = (
        "timestamp,itemid,property,value\n2000,1,categoryid,9\n1000,1,categoryid,8\n1000,1,available,0\n1000,1,790,n5\n"
    )
    assert picked(dry("products", text), "category", "available") == [(["9"], False)]
    assert picked(dry("triples", text), "type", "object") == [("IN_CATEGORY", "9"), ("PROPERTY_790", "n5")]
    events = dry(
        "events",
        "timestamp,visitorid,event,itemid,transactionid\n1433221332117,1,addtocart,2,\n1433221332118,1,transaction,2,5",
    )
    assert picked(events, "event", "session_id") == [("cart", ""), ("purchase", "5")]


def test_a_kgcn_graph_names_its_products_by_the_file_beside_it(dry, tmp_path):
    with pytest.raises(InputError, match=r"needs item_index2entity_id.txt"):
        dry("triples", "0\tmusic.genre\t1\n", name="kg.txt")
    (tmp_path / "item_index2entity_id.txt").write_text("1\t0\n")
    report = dry("triples", "0\tmusic.genre\t1\n1\tlike\t0\n", name="kg.txt")
    assert [tuple(row.values()) for row in report.sample] == [
        ("Product", "1", "MUSIC_GENRE", "Entity", "1"),
        ("Entity", "1", "LIKE", "Product", "1"),
    ]


def test_kgcn_ratings_keep_the_positives(dry):
    movies = dry("events", "userId,movieId,rating,timestamp\n1,2,3.5,1112486027\n1,3,4.0,1112486027\n")
    restaurants = dry("events", "0\t2\t0\n0\t3\t1\n", name="ratings_final.txt")
    assert picked(movies, "product_id") == picked(restaurants, "product_id") == [("3",)]


def hit(minute, url, status=200, agent=' "-" "Mozilla/5.0"', method="GET"):
    return f'203.0.113.5 - - [10/Oct/2023:13:{minute:02}:00 +0000] "{method} {url} HTTP/1.1" {status} 12{agent}\n'


def test_a_web_log_is_cut_into_visits_without_crawlers_and_failures(dry):
    report = dry(
        "events",
        hit(0, "/shop/products/caf%C3%A9?ref=1")
        + hit(1, "/?x=1&add-to-cart=7", 302, method="POST")
        + hit(1, "/product/7", 404)
        + hit(1, "/product/7", agent=' "-" "Googlebot/2.1"')
        + hit(1, "/products/7.jpg")
        + hit(45, "/product/7", agent="")
        + "203.0.113.5 - - [10/Oc",
    )
    assert picked(report, "event", "product_id") == [("view", "café"), ("cart", "7"), ("view", "7")]
    first, second, third = (row["session_id"] for row in report.sample)
    assert first == second != third
    assert len(report.sample[0]["customer_id"]) == 64
    assert list(report.skipped.values()) == [1, 1, 1, 1]


def test_a_shops_own_addresses_replace_the_usual_ones(dry):
    report = dry("events", hit(0, "/a/x.1.php") + hit(0, "/product/7"), urls={"purchase": ["/a/{product}.php"]})
    assert picked(report, "event", "product_id") == [("purchase", "x.1")]


def test_a_known_export_of_another_kind_names_the_right_command(dry):
    with pytest.raises(InputError, match="use cartgraph load triples"):
        dry("products", "categoryid,parentid\n1,2\n")


def test_a_day_on_which_every_row_is_passed_over_is_no_error(dry):
    report = dry("events", "event_name,event_timestamp,user_pseudo_id,items\nscroll,1711377000000000,u,[]\n")
    assert (report.read, report.stored) == (1, 0)


def test_snowplows_own_table_gives_a_row_for_each_product(parse):
    schema = "com_snowplowanalytics_snowplow_ecommerce"

    def event(action, *products):
        row = {"event": "unstruct", "domain_userid": "v", "collector_tstamp": "2024-05-01 09:00:00"}
        row[f"unstruct_event_{schema}_snowplow_ecommerce_action_1"] = {"type": action}
        return json.dumps(row | {f"contexts_{schema}_product_1": [{"id": id} for id in products]}) + "\n"

    text = event("list_view", "a", "b") + event("product_view", "a") + event("transaction", "a", "b")
    assert parse.events(text) == [("v", "a", "view"), ("v", "a", "purchase"), ("v", "b", "purchase")]


def test_a_drafted_layout_holds_the_options_and_the_open_questions(parse, tmp_path):
    text, draft = "who,what,act,birthday\na,p,wave,1990-01-01\n", tmp_path / "shop.toml"
    options = {"map": {"customer_id": "who", "product_id": "what", "event": "act"}, "event_map": {"wave": "view"}}
    with pytest.raises(InputError, match="birthday"):
        parse.events(text, save_layout=draft, **options)
    assert "# To answer: the column birthday" in draft.read_text()
    draft.write_text(draft.read_text().replace("[fields]\n", '[fields]\ntime = ""\n'))
    assert parse.events(text, layout=draft) == [("a", "p", "view")]
    with pytest.raises(InputError, match="no column 'who'"):
        parse.events("user,what,act\na,p,wave\n", layout=draft)


@pytest.mark.parametrize(("kind", "file"), [("products", "woo_products_de.csv"), ("events", "woo_orders_wide.csv")])
def test_a_built_in_layout_can_be_saved_and_used_as_ones_own(parse, tmp_path, kind, file):
    read = getattr(parse, kind)
    assert read(file, save_layout=tmp_path / "own.toml") == read(file, layout=tmp_path / "own.toml")


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ('kind = "events', "not valid TOML"),
        ('kind = "events"\n[options]\ndatez = 1', "options.datez is wrong"),
        ('kind = "events"\n[fields]\nprice.sql = "nonsense(1)"', "SQL of the layout"),
        ('kind = "products"', "use cartgraph load products"),
    ],
)
def test_a_faulty_layout_is_refused_with_the_cause(parse, tmp_path, layout, cause):
    (tmp_path / "own.toml").write_text(layout)
    with pytest.raises(InputError, match=cause):
        parse.events("user,sku\na,p\n", layout=tmp_path / "own.toml")
