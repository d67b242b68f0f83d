"""Backtests and studies."""

import json

import numpy as np
import pandas as pd
import pytest

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import DAY
from cartgraph.evaluation.backtest import backtest, make_trials
from cartgraph.evaluation.options import VISIT_KINDS, BacktestOptions
from cartgraph.evaluation.pairs import among, take
from cartgraph.evaluation.queries import build_query_sets
from cartgraph.evaluation.splits import NothingToTest, make_split
from cartgraph.evaluation.studies import study_trials
from cartgraph.evaluation.visit_queries import visit_queries
from tests.models.tiny import events, random_events, shop

GRAPH = shop(random_events(seed=0, size=900, customers=120))


@pytest.fixture
def small():
    """Best sellers before day 5 are gone (sold out), tea and pot. Ann then buys tea again and cup, and Bob pot."""
    past = ["ann gone", "bob gone", "cy gone", "ann tea", "cy tea", "ann pot"]
    later = ["ann tea", "ann cup", "bob pot"]
    log = events(*(f"{pair} purchase 1" for pair in past), *(f"{pair} purchase 9" for pair in later))
    products = pd.DataFrame({"product_id": ["cup", "gone"], "available": [True, False]})
    return make_split(Graph.from_frames(log, products), cut=5 * DAY)


def test_each_group_has_its_own_lists_and_answers(small):
    result = backtest(small, make_trials(["popular"]), options=BacktestOptions(k=(2,), short_history=1)).results[
        "popular"
    ]
    lists = {
        group: found.frame().groupby("customer_id").product_id.agg(" ".join).to_dict()
        for group, found in result.lists.items()
    }
    assert lists == {
        "all": {"ann": "tea pot", "bob": "tea pot"},
        "new": {"ann": "cup", "bob": "tea pot"},
        "short": {"bob": "tea pot"},
        "unsold": {"ann": "cup"},
    }
    recall = {group: result.estimate("recall@2", group).value for group in lists}
    assert recall == {"all": 0.75, "new": 1, "short": 1, "unsold": 1}
    assert result.estimate("coverage@2").value == 2 / 3


def test_what_publishing_leaves_out_is_neither_listed_nor_asked_for(small):
    tested = backtest(small, make_trials(["popular"]), options=BacktestOptions(groups=("all",), not_bought=True))
    assert tested.query_sets["all"].targets.frame().product_id.tolist() == ["cup", "pot"]
    assert tested.results["popular"].lists["all"].frame().query("customer_id == 'ann'").product_id.tolist() == ["cup"]


def test_a_handful_of_customers_gets_no_interval_and_no_verdict(small):
    tested = backtest(small, make_trials(["popular", "buy-again"]))
    assert tested.results["popular"].estimate("ndcg@10").low is None
    assert tested.verdict(tested.results["buy-again"]) == "too few customers"
    json.dumps(tested.record(), allow_nan=False)


def test_only_repeats_and_new_only_leave_nothing_to_test():
    split = make_split(Graph.from_frames(events("ann tea purchase 1", "ann tea purchase 2")))
    with pytest.raises(NothingToTest):
        backtest(split, make_trials(["popular"]), options=BacktestOptions(new_only=True))


@pytest.mark.parametrize("method", ["date", "random", "customer"])
def test_a_model_that_knows_the_tastes_clearly_beats_best_sellers(method):
    tested = backtest(
        make_split(GRAPH, method), make_trials(["popular", "user-knn"]), options=BacktestOptions(groups=("new",))
    )
    knn, popular = tested.results["user-knn"], tested.results["popular"]
    assert (tested.best("new"), tested.verdict(knn, "new")) == (knn, "better")
    for metric in ("auc", "accuracy", "f1"):
        assert knn.estimate(metric, "new").value > max(0.7, popular.estimate(metric, "new").value)


def test_gains_are_paired_so_equal_lists_differ_by_exactly_nothing():
    tested = backtest(
        make_split(GRAPH, "customer"),
        make_trials(["popular", "buy-again", "trending"], {"trending": {"half_life": 1e12}}),
    )
    again, trending = tested.results["buy-again"], tested.results["trending"]
    assert again.estimate("ndcg@10").low < again.estimate("ndcg@10").high
    assert (again.gain(trending, "ndcg@10").low, again.gain(trending, "ndcg@10").high) == (0, 0)


def test_negatives_are_never_touched_and_validation_pairs_are_never_listed():
    split = make_split(GRAPH, "random")
    tested = backtest(split, make_trials(["popular"]))
    labelled = tested.query_sets["all"].labelled
    assert labelled.real.mean() == 0.5
    assert not among(take(labelled.pairs, ~labelled.real), GRAPH.histories.pairs()).any()
    assert not among(tested.results["popular"].lists["all"], split.validation.pairs()).any()


def test_every_kind_of_list_is_tested_against_its_own_baseline():
    """Each of twenty pairs of products is viewed and then bought together, by a guest who never returns."""
    visits = [(f"g{n}", n % 20, n // 4) for n in range(400)]
    lines = [
        f"{who} {product}{pair} {event} {day + step / 10} s{who}"
        for who, pair, day in visits
        for step, (event, product) in enumerate([("view", "a"), ("view", "b"), ("purchase", "a"), ("purchase", "b")])
    ]
    options = BacktestOptions(visit_kinds=VISIT_KINDS)
    split = make_split(Graph.from_frames(events(*lines)), cut=80 * DAY)
    tested = backtest(split, make_trials(["popular", "co-occurrence"]), options=options)
    records = tested.kind_records()
    assert list(records) == list(VISIT_KINDS) and "not tested" in tested.summary
    assert {record["queries"] for record in records.values()} == {80}
    for kind in ("visitors", "carts"):
        assert (tested.kinds[kind].winner, records[kind]["baseline_score"]) == ("co-occurrence", 1)
        assert records[kind]["score"] < 0.2
    for kind in ("together", "also_viewed"):
        assert (tested.kinds[kind].winner, records[kind]["scores"]) == ("learned", {"learned": 1, "co-occurrence": 1})


@pytest.mark.parametrize("kind", VISIT_KINDS)
def test_a_query_is_a_stranger_who_is_never_given_a_target(kind):
    log = random_events(seed=0, size=900, customers=120)
    split = make_split(shop(log.assign(session_id=log.customer_id)))
    queries = visit_queries(split, kind, 7, seed=0)
    assert len(queries.given) == 7 and (np.diff(queries.given.starts) > 0).all()
    assert (split.train.customers.rows_of(queries.given.people) < 0).all()
    assert not among(queries.targets, queries.given.pairs()).any()


def test_a_sample_of_customers_keeps_all_their_answers():
    split = make_split(GRAPH)
    targets = build_query_sets(split, BacktestOptions(customers=15), seed=0)["all"].targets
    assert len(targets.people) == 15
    assert len(targets) == split.targets.frame().customer_id.isin(targets.people.values).sum()


@pytest.mark.parametrize(
    ("study", "model", "values"),
    [
        ("attention", "nacf-paper", ["mean", "rel", "item", "att"]),
        ("attention", "nacf", ["mean", "att"]),
        ("dimension", "transe", [8, 16, 32, 64, 128]),
        ("neighbours", "nacf-paper", [2, 4, 8, 16, 32]),
        ("hops", "nacf-paper", [1, 2, 3, 4]),
    ],
)
def test_a_study_varies_its_setting_and_keeps_the_others(study, model, values):
    settings = [trial.model.settings for trial in study_trials(study, model, {"epochs": 3}, GRAPH, seed=0)]
    assert [(getattr(one, study), one.epochs) for one in settings] == [(value, 3) for value in values]


def test_the_data_study_trains_on_nested_shares_of_the_pairs():
    kept = [trial.reduced(GRAPH).histories.pairs() for trial in study_trials("data", "ease", {}, GRAPH, seed=0)]
    assert [round(len(pairs) / len(kept[0]), 2) for pairs in kept] == [1, 0.8, 0.6, 0.4, 0.2]
    assert among(kept[-1], kept[-2]).all()


def test_the_events_study_trains_on_each_of_the_seven_combinations():
    split = make_split(GRAPH, "customer")
    trials = study_trials("events", "user-knn", {}, split.train, seed=0)
    kinds = {trial.variant: np.unique(trial.reduced(split.train).events.kind).tolist() for trial in trials}
    assert (len(kinds), kinds["events=cart"], kinds["events=purchase+view"]) == (7, [1], [0, 2])
    ndcg = (
        backtest(split, trials, options=BacktestOptions(groups=("all",), pairs=False))
        .table()
        .set_index("model")["ndcg@10"]
    )
    assert ndcg["user-knn events=purchase+cart+view"] > ndcg["user-knn events=cart"]


def test_a_study_that_does_not_apply_is_refused():
    with pytest.raises(InputError, match="no setting hops"):
        study_trials("hops", "ease", {}, GRAPH, seed=0)
    with pytest.raises(NothingToTest, match="no view"):
        study_trials("events", "kcf", {}, Graph.from_frames(events("ann tea")), seed=0)
