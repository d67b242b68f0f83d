"""The shop's "now", and the ages that are measured from it."""

import numpy as np
import pandas as pd
import pytest

from cartgraph.core.data.clock import robust_now
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import DAY, UNDATED


def log(events, days):
    return 20_000 * DAY + np.random.default_rng(0).integers(0, days * DAY, events)


@pytest.mark.parametrize(("events", "strays"), [(12, 1), (60, 10), (5000, 150), (200_000, 1000)])
def test_a_few_misdated_rows_do_not_move_now(events, strays):
    times = log(events, 60)
    late = times.max() + np.geomspace(45 * DAY, 9000 * DAY, strays).astype(np.int64)
    assert robust_now(times) == times.max()
    assert robust_now(np.concatenate([late, times, [0, UNDATED]])) == times.max()


def test_a_shop_that_closes_at_weekends_has_its_latest_event_as_now():
    days = np.array([day for day in range(29) if day % 7 < 5])  # the last is a Monday
    times = np.append(np.repeat(days[:-1], 100), days[-1]) * DAY
    assert robust_now(times) == 28 * DAY


def test_now_follows_the_first_day_after_a_holiday():
    before, after = log(5000, 60), log(80, 1) + 90 * DAY
    assert robust_now(np.append(before, after[:20])) == before.max()
    assert robust_now(np.concatenate([before, after, [after.max() + 365 * DAY]])) == after.max()


def test_now_follows_a_shop_that_reopens_after_a_year_once_it_has_more_than_a_few_events():
    before, after = log(5000, 60), log(300, 1) + 400 * DAY
    assert robust_now(np.append(before, after[:20])) == before.max()
    assert robust_now(np.append(before, after)) == after.max()


@pytest.mark.parametrize(
    ("times", "now"), [([], UNDATED), ([UNDATED], UNDATED), ([UNDATED, 5], 5), ([0, 0, 0, 14 * DAY], 14 * DAY)]
)
def test_tiny_and_undated_logs(times, now):
    assert robust_now(np.array(times, np.int64)) == now


def test_a_misdated_event_does_not_age_the_rest_of_its_history():
    days = {"ann": [90, 100], "bob": [90, 102], "cy": [90, 102, 9000], "di": [8999, 9000]}
    rows = [(person, "pot", day * DAY) for person, own in days.items() for day in own]
    histories = Histories.from_frame(pd.DataFrame(rows, columns=["customer_id", "product_id", "time"]))
    assert histories.ages(100 * DAY).tolist() == [10, 0, 12, 0, 12, 0, 0, 1, 0]
