"""Times, numbers, ids, event names and columns, as people type them."""

from datetime import UTC, datetime

import pytest

from cartgraph.core.errors import InputError
from cartgraph.core.ids import stored_ids

MOMENT = datetime(2024, 3, 25, 14, 30, tzinfo=UTC)
SECONDS = 1_711_377_000


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-25T14:30:00Z", "2024-03-25 14:30:00 UTC", "2024-03-25T16:30:00+02:00", "2024-03-25 10:30:00 -0400"],
        [str(SECONDS * 1000**power) for power in range(4)],
        ["25/03/2024 14:30", "25.3.24 14:30:00", "25-Mar-2024 2:30 pm", "March 25th, 2024 14:30", "20240325143000"],
        ["3/25/2024 2:30 PM", "Mon, 25 Mar 2024 14:30:00 GMT", "2024/3/25 14:30", "25/Mar/2024:15:30:00 +0100"],
        ["45376.604166667"],
        ["2024-03-25T14:30:00.000900Z", f"{SECONDS}.0009", f"{SECONDS}000900"],
    ],
)
def test_every_spelling_of_a_time_is_the_same_moment(column, cells):
    assert column("time", *cells) == [MOMENT] * len(cells)


def test_a_date_that_reads_two_ways_is_settled_by_its_column_or_by_the_option(column):
    assert column("time", "01/02/2024", "13/02/2024")[0].month == 2
    assert column("time", "01/02/2024", "02/13/2024")[0].month == 1
    assert column("time", "01/02/2024", dates="day-first")[0].month == 2
    with pytest.raises(InputError, match=r"'01/02/2024' on line 2.*--dates day-first"):
        column("time", "01/02/2024", "03/04/2024")


def test_a_time_with_no_zone_is_in_the_shops_zone(column, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "cartgraph.toml").write_text('[load]\ntimezone = "Europe/Paris"')
    assert column("time", "2024-03-25 15:30:00", "25/3/2024 15:30", "25/3/2024 14:30 UTC") == [MOMENT] * 3


def test_a_date_and_its_hour_may_be_in_two_columns(dry):
    assert dry("events", "user,item,Date,Time\nc,p,2024-03-25,14:30:00").sample[0]["time"] == MOMENT


def test_prices_lose_their_currency_and_grouping(column):
    assert column("price", "$1,234.50", "1234.5 USD", "Rs. 1,234.5", "1'234.50", "1.2345e3") == [1234.5] * 5
    assert column("price", "１２．５") == [12.5]
    assert column("price", "1.234,50", "1 234,5 kr.", "1.234", "n/a") == [1234.5, 1234.5, 1234, None]


def test_a_number_that_reads_two_ways_needs_the_option(column):
    with pytest.raises(InputError, match=r"'1,234' on line 2.*--decimal"):
        column("price", "1,234", "7")
    assert column("price", "1,234", decimal=",") == [1.234]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [(["17850.0", "12.0"], ["17850", "12"]), (["17850.0", "12"], ["17850.0", "12"]), (["007", "1e5"], ["007", "1e5"])],
)
def test_point_zero_goes_only_when_the_whole_column_has_it(column, typed, stored):
    assert column("customer_id", *typed) == stored_ids(typed) == stored


def test_a_row_that_cannot_be_read_is_counted_by_its_reason(dry):
    report = dry(
        "events",
        "customer_id,product_id,time,quantity,event\n"
        + "c,p,,1,view\n" * 5
        + ",p,,1,view\nc,,,1,view\nc,p,soon,1,view\nc,p,,0,buy\nc,p,,1,remove_from_cart\nc,p,,1,purch",
    )
    assert (report.read, report.stored) == (11, 6)
    assert set(report.skipped) == {
        "no customer, session or order",
        "no product",
        "unreadable time",
        "a quantity of 0",
        "no event name",
    }


def test_an_unknown_event_name_is_refused_until_it_is_mapped(dry):
    text = "user_id,item_id,event_type\nc,p,Liked\nc,q,zoom\nc,r,Add To Cart\n"
    with pytest.raises(InputError, match=r"unknown event 'Liked' on line 2 and 1 more; .* --event-map Liked=EVENT"):
        dry("events", text)
    report = dry("events", text, event_map={"liked": "view", "*": "skip"})
    assert [row["event"] for row in report.sample] == ["view", "cart"]


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        ("user_id,buyer_id,sku\n1,a,p", "both user_id and buyer_id could be customer_id", {"customer_id": "user_id"}),
        ("who,sku\n1,p", "no customer_id column among 'who', 'sku'", {"customer_id": "WHO"}),
        ("user,sku,what\n1,p,view", "what seems to name events", {"event": "what"}),
    ],
)
def test_a_doubtful_column_is_asked_about(dry, text, question, answer):
    with pytest.raises(InputError, match=question):
        dry("events", text)
    assert dry("events", text, map=answer).sample[0]["customer_id"] == "1"


def test_a_name_column_that_follows_the_customer_is_left_out(dry):
    people = dry("events", "user,sku,name\n1,p,First Buyer\n1,q,First Buyer\n2,p,Second Buyer")
    goods = dry("events", "user,sku,name\n1,p,Mug\n1,q,Cup\n2,p,Mug")
    assert "name" not in people.files[0].mapping
    assert goods.files[0].mapping["name"] == "name"
