"""A column that would change lists is used if that is certain, and is otherwise a question with a working answer."""

import time

import pytest

from cartgraph.core.errors import InputError
from cartgraph.core.ids import stored_ids

LINES = "user,sku,{}\na,p,{}\na,q,{}\n"


def test_every_column_is_mapped_or_listed_as_ignored(dry):
    (file,) = dry("events", "user,sku,Line Qty,colour,VAT paid by buyer\na,p,2,red,0\n").files
    assert file.mapping == {"customer_id": "user", "product_id": "sku", "quantity": "Line Qty"}
    assert file.ignored == ["colour", "VAT paid by buyer"]


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        (LINES.format("what", "view", "buy"), "event", ["view", "purchase"]),
        (LINES.format("state", "Shipped", "Cancelled by customer"), "paid", [True, False]),
        (LINES.format("Returned", "No", "Yes"), "paid", [True, False]),
        (LINES.format("qty,Refunded Qty", "3,1", "2,2"), "quantity - refunded, paid", [(2, True), (2, False)]),
        (LINES.format("qty_refunded,qty_canceled", "0,0", "0,1"), "paid", [True, False]),
        (LINES.format("status,payment_status,item-status", "new,failed,", "new,paid,cancelled"), "status", [0, 2]),
        (LINES.format("Ship Date,Sale Date", "2024-05-09,2024-05-01", ","), "utc", ["2024-05-01 00:00", None]),
        (LINES.format("order_date,order_time", "2024-05-01,9:30 PM", ","), "utc", ["2024-05-01 21:30", None]),
        (LINES.format("year,month,day", "2024,5,1", ",,"), "utc", ["2024-05-01 00:00", None]),
        (
            LINES.format("time,Time Zone", "2024-05-01 09:00,Central Time (US & Canada)", "2024-05-01 09:00,+02:00"),
            "utc",
            ["2024-05-01 14:00", "2024-05-01 07:00"],
        ),
        ("Kundennummer;Artikelnummer;Menge;Status\n1;p;2;Storniert\n", "quantity, paid", [(2, False)]),
        ("order_id,Buyer Ref,sku\n1,b7,p\n", "customer_id", ["b7"]),
        (
            "order_id,user,status,sku\n1,a,refunded,p\n1,,,q\n2,,paid,p\n",
            "customer_id, paid",
            [("a", False), ("a", False), ("guest:2", True)],
        ),
    ],
)
def test_a_certain_column_is_used(parse, text, column, expected):
    assert parse.events(text, columns=column) == expected


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (LINES.format("birthday", "1990-01-01", "1990-01-01"), "--map time=birthday", {"map": {"time": ""}}),
        (LINES.format("purchased", "0", "1"), "--map event=purchased", {"event": "view"}),
        (LINES.format("event", "view", "Payment"), "Payment=purchase", {"event_map": {"Payment": "purchase"}}),
        (LINES.format("status", "paid", "held"), "--status-map held=", {"status_map": {"held": "unpaid"}}),
        (LINES.format("date", "240501", "240613"), "--time-format %y%m%d", {"time_format": "%y%m%d"}),
        (LINES.format("time", *["2024-05-01 09:00 IST"] * 2), "--timezone", {"timezone": "Asia/Kolkata"}),
        (LINES.format("time,user_tz", *["2024-05-01 09:00,Asia/Tokyo"] * 2), "timezone=", {"map": {"timezone": ""}}),
        (LINES.format("paid", "yes", "no"), "--map status=paid", {"map": {"status": ""}}),
        ("user,items\na,p;q\n", "--split ';'", {"split": ";"}),
        ("order_id,sku,asiakas\n1,p,7\n2,q,8\n", "--map customer_id=asiakas", {"map": {"customer_id": "asiakas"}}),
    ],
)
def test_a_doubt_is_a_question_that_the_named_option_answers(parse, text, question, answer):
    with pytest.raises(InputError, match=question):
        parse.events(text)
    assert len(parse.events(text, **answer)) == 2


def test_in_an_unknown_language_the_values_raise_the_questions(parse):
    text, named = "kund;vara;antal;läge\n1;p;1;klar\n2;q;1;avbruten\n2;p;3;klar\n", {"customer_id": "kund"}
    with pytest.raises(InputError, match=r"--map status='läge'.*--map quantity=antal"):
        parse.events(text, map=named | {"product_id": "vara"})


def test_rows_of_nobody_are_skipped_without_refusing_the_file(parse):
    assert parse.events("user,sku\nNA,p\n\\N,p\na,p\n", columns="customer_id") == ["a"]


def test_0_is_a_customer_unless_the_file_shows_that_it_is_many(parse):
    few = "user,sku,order_id\n" + "".join(f"{n % 2},p,{n + 1}\n" for n in range(20))
    many = few + "".join(f"0,p,{n}\n" for n in range(100, 200))
    assert "0" in parse.events(few, columns="customer_id")
    assert "0" not in parse.events(many, columns="customer_id")


def test_a_name_is_hashed_as_a_customer_and_kept_as_a_product(parse):
    rows = parse.events("Customer Name,product\nZoë O'Neil,Oak Spoon\nC 17,NA\n", columns="customer_id, product_id")
    assert rows == [(stored_ids(["zoë o'neil"], lambda: b"key")[0], "Oak Spoon"), ("C 17", "NA")]
    assert len(rows[0][0]) == 64


def test_a_row_more_than_a_day_ahead_is_skipped(parse):
    now = int(time.time())
    assert parse.events(LINES.format("time", now + 3600, now + 2 * 86400), columns="product_id") == ["p"]
    assert parse.skipped == {"a time more than a day ahead": 1}


@pytest.mark.parametrize(
    "text",
    [
        '{"orders": [{"id": 9, "email": "a@b.example", "line_items": [{"sku": "p", "quantity": 2}, {"sku": "q"}]}]}\n',
        "order_id,user,sku_1,qty_1,sku_2,qty_2,sku_3,qty_3,address_2\n9,a,p,2,q,,,0,Flat 1\n",
        "order_id,user,lines\n9,a,\"[{'product': {'id': 'p'}, 'qty': 2}, {'product': {'id': 'q'}}]\"\n",
    ],
)
def test_several_lines_in_one_row_are_each_read(parse, text):
    assert parse.events(text, columns="order_id, product_id, quantity") == [("9", "p", 2), ("9", "q", 1)]


def test_a_line_without_its_order_header_is_skipped(parse):
    headers, lines = "id,buyer_id,when,status\n1,a,2024-05-01,refunded\n", "order_id,sku\n1,p\n2,q\n"
    assert parse.events(lines, headers, columns="customer_id, paid", map={"time": "when"}) == [("a", False)]
    assert parse.skipped == {"no order header": 1}
