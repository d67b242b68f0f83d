"""What each split trains on, and what it asks for."""

import numpy as np
import pytest

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import DAY
from cartgraph.evaluation.splits import NothingToTest, fixed, make_split
from tests.models.tiny import events, random_events, shop

LOG = random_events(seed=0)
GRAPH = shop(LOG)
BOUGHT = {(row.customer_id, row.product_id) for row in LOG.query("event == 'purchase'").itertuples()}


def named(pairs):
    return set(pairs.frame().itertuples(index=False, name=None))


def test_a_date_split_asks_for_later_purchases_of_known_customers_who_are_not_guests():
    log = events(
        *("ann tea purchase 1", "guest tea purchase 1", "bob tea view 1"),
        *("ann tea purchase 5", "ann pot view 6", "bob novel purchase 6", "guest pot purchase 6", "cy tea purchase 7"),
    )
    split = make_split(Graph.from_frames(log.assign(guest=log.customer_id == "guest")), cut=5 * DAY)
    assert named(split.targets) == {("ann", "tea"), ("bob", "novel")}
    assert (list(split.train.products), len(split.train.events)) == (["tea"], 3)


@pytest.mark.parametrize(("days", "cut"), [(50, 40), (1000, 971)])
def test_the_default_test_is_the_last_fifth_or_the_last_four_weeks_whichever_is_shorter(days, cut):
    graph = Graph.from_frames(events(*(f"ann tea purchase {day}" for day in range(days))))
    assert make_split(graph).train.cut == cut * DAY


@pytest.mark.parametrize("time", [None, 5])
def test_a_log_whose_times_say_nothing_is_split_per_customer(time):
    log = LOG.drop(columns="time") if time is None else LOG.assign(time=time)
    assert make_split(shop(log)).description == "70/30 per customer"


def test_a_log_of_views_alone_asks_for_views():
    graph = Graph.from_frames(events("ann tea view 1", "ann pot view 2"))
    assert named(make_split(graph).targets) == {("ann", "pot")}


def test_per_customer_holds_out_three_in_ten_rounded():
    sizes = {"one": 1, "two": 2, "five": 5, "ten": 10}
    graph = Graph.from_frames(events(*(f"{who} p{at}" for who, size in sizes.items() for at in range(size))))
    assert make_split(graph).targets.frame().customer_id.value_counts().to_dict() == {"two": 1, "five": 2, "ten": 3}


def test_at_random_divides_the_bought_pairs_six_two_two():
    split = make_split(GRAPH, "random")
    test, validation = named(split.targets), named(split.validation.pairs())
    train = named(split.train.histories.pairs()) & BOUGHT
    assert len(test) == len(validation) == len(BOUGHT) // 5
    assert train | validation | test == BOUGHT
    assert len(train) + len(validation) + len(test) == len(BOUGHT)


@pytest.mark.parametrize("method", ["random", "customer"])
def test_no_view_or_cart_of_a_held_out_pair_is_left_and_the_seed_decides_which_they_are(method):
    split = make_split(GRAPH, method)
    assert not named(split.targets) & named(split.train.histories.pairs())
    assert named(split.targets) <= named(split.train.hidden)
    assert (
        named(split.targets)
        == named(make_split(GRAPH, method).targets)
        != named(make_split(GRAPH, method, seed=1).targets)
    )


def test_a_test_set_from_outside_leaves_earlier_purchases_of_its_pairs_in_training():
    graph = Graph.from_frames(events("ann tea purchase 1", "ann pot purchase 1"))
    split = fixed(graph, Histories.from_frame(events("ann tea", "stranger tea")))
    assert (len(split.train.events), named(split.targets), split.repeats) == (2, {("ann", "tea")}, True)
    assert not fixed(graph, Histories.from_frame(events("ann cup"))).repeats


@pytest.mark.parametrize("method", ["date", "random", "customer"])
def test_test_events_that_the_graph_holds_too_are_hidden_from_training(method):
    split = make_split(GRAPH, method)
    again = fixed(GRAPH, split.test, split.validation)
    assert (named(again.targets), again.repeats) == (named(split.targets), split.repeats)
    np.testing.assert_array_equal(again.train.events.time, split.train.events.time)


@pytest.mark.parametrize(
    ("graph", "options", "cause"),
    [
        (GRAPH, {"cut": 0}, "nothing to learn from"),
        (GRAPH, {"cut": 999 * DAY}, "nothing to test"),
        (GRAPH.before(0), {}, "no events"),
        (Graph.from_frames(events("ann tea", "bob pot")), {}, "nothing to test"),
        (Graph.from_frames(events("ann tea", "ann pot")), {"method": "date"}, "no times"),
    ],
)
def test_a_split_that_leaves_nothing_is_refused(graph, options, cause):
    with pytest.raises(NothingToTest, match=cause):
        make_split(graph, **options)


def test_only_the_date_split_takes_a_date():
    with pytest.raises(InputError, match="takes no date"):
        make_split(GRAPH, "random", cut=DAY)
