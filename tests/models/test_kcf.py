"""KCF's parts, against hand calculations, mlxtend and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import cosine_similarity

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.errors import SettingsError
from cartgraph.models.interest import interaction_matrix
from cartgraph.models.kcf import item_knn
from cartgraph.models.kcf.rules import apriori, category_rules
from cartgraph.models.kcf.settings import RulesSettings, TransESettings
from cartgraph.models.kcf.transe import all_triples
from cartgraph.models.kcf.weight_search import validation_split
from cartgraph.models.registry import make_model
from tests.models.tiny import events, fitted, order, random_events, scores, shop, triples

GRAPH = shop(random_events(seed=0))
ANN = ["ann all view 1", "ann all view 2", "ann all cart 3", "ann all purchase 4", "ann cart cart 1", "ann seen view 1"]


def test_eq_4_counts_each_kind_of_event_once():
    graph = Graph.from_frames(events(*ANN))
    assert interaction_matrix(graph.histories, graph.now).toarray().tolist() == [[1.75, 0.5, 0.25]]


def test_event_weights_are_settings():
    graph = Graph.from_frames(events(*ANN))
    assert order(fitted("preference", graph), *ANN) == ["all", "cart", "seen"]
    assert order(fitted("preference", graph, view=0.6), *ANN) == ["all", "seen", "cart"]
    with pytest.raises(SettingsError, match="view"):
        make_model("kcf", {"view": -1})


@pytest.mark.parametrize("name", ["preference", "user-knn"])
@pytest.mark.parametrize(("segment", "favourite", "other"), [("young", "cap", "hat"), ("old", "hat", "cap")])
def test_a_customer_leans_towards_their_own_segment(name, segment, favourite, other):
    log = events("ann tea", "bob tea", "bob cap", "cy tea", "cy hat")
    facts = triples("Customer", "IN_SEGMENT", "Segment", {"ann": segment, "bob": "young", "cy": "old"})
    found = scores(fitted(name, Graph.from_frames(log, triples=facts)), "ann tea")
    assert found[favourite] > 1.2 * found[other]


def strongest(similarity, k):
    np.fill_diagonal(similarity, 0)
    return np.where(similarity >= np.sort(similarity)[:, [-k]], similarity, 0)


def test_user_knn_is_eq_6_over_the_k_nearest_other_customers():
    graph = Graph.from_frames(random_events(seed=0))
    ratings = interaction_matrix(graph.histories, graph.now, half_life=50).toarray()
    found = fitted("user-knn", graph, neighbours=4, half_life=50).scores(graph.histories)
    rarity = np.log1p(len(ratings) / (ratings > 0).sum(axis=0))
    np.testing.assert_allclose(found, strongest(cosine_similarity(ratings * rarity), 4) @ ratings / 4, atol=1e-5)


def test_item_knn_is_eq_7_over_each_products_k_nearest(monkeypatch):
    monkeypatch.setattr(item_knn, "SHRINK", 0)
    graph = Graph.from_frames(random_events(seed=0))
    ratings = interaction_matrix(graph.histories, graph.now, half_life=50).toarray()
    found = fitted("item-knn", graph, neighbours=4, half_life=50).scores(graph.histories)
    np.testing.assert_allclose(found, ratings @ strongest(cosine_similarity(ratings.T), 4).T / 4, atol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_rules_equal_mlxtends_apriori(seed):
    rng = np.random.default_rng(seed)
    held = rng.random((80, 12)) < rng.random(12) * 0.7
    support, confidence = rng.uniform(0.03, 0.15), rng.uniform(0.1, 0.5)
    itemsets = frequent_patterns.apriori(pd.DataFrame(held), support, max_len=2)
    theirs = frequent_patterns.association_rules(itemsets, metric="confidence", min_threshold=confidence)
    theirs = theirs.assign(source=theirs.antecedents.map(min), target=theirs.consequents.map(min))
    ours = apriori(csr_array(held, dtype=np.float32), RulesSettings(support=support, confidence=confidence))
    assert len(ours)
    np.testing.assert_allclose(*(table.sort_values(["source", "target"])[ours.columns] for table in (ours, theirs)))


@pytest.fixture
def aisles():
    """Two customers buy tea and a pot, which they carted, abandon tea with a pen, and view tea with ink and pots."""
    visit = ["green cart 1", "pot cart 1", "green purchase 1", "pot purchase 1", "black cart 2", "pen cart 2"]
    visit += ["black view 3", "ink view 3", "pot view 3"]
    categories = {"green": "Tea", "black": "Tea", "pot": "Pots", "pen": "Pens", "ink": "Inks", "jam": "Jams"}
    log = events(*(f"{who} {line}" for who in "ab" for line in visit), "c jam purchase 1", "c green purchase 1")
    return Graph.from_frames(log, triples=triples("Product", "IN_CATEGORY", "Category", categories))


def test_a_rule_has_the_degree_of_the_strongest_transaction_set_that_holds_it(aisles):
    rules = category_rules(aisles).query("source == 'Tea'").set_index("target")[["support", "confidence", "degree"]]
    assert rules.T.to_dict("list") == {"Inks": [1, 1, 0.25], "Pens": [1, 1, 0.5], "Pots": [2 / 3, 2 / 3, 1]}


def test_the_matching_score_is_the_mean_degree_from_a_persons_categories(aisles):
    # Preferences of 1 for Tea and 0.25 for Jams weigh their rules by 0.8 and 0.2.
    found = scores(fitted("rules", aisles), "x green purchase", "x jam view")
    expected = {"green": 0.8, "black": 0.8, "pot": 0.8, "pen": 0.4, "ink": 0.2, "jam": 0.2}
    assert found == pytest.approx(expected, abs=1e-5)


def test_without_categories_rules_join_products_and_none_is_published():
    graph = Graph.from_frames(events("a tea", "a pot", "b tea", "b pot", "c jam", "d jam", "e jam"))
    assert category_rules(graph).empty
    assert order(fitted("rules", graph), "x tea")[-1] == "jam"


def test_transe_learns_from_events_segments_and_also_bought_triples_loaded_or_derived():
    facts = [
        triples("Product", "ALSO_BOUGHT", "Product", {"pen": "ink"}),
        triples("Customer", "IN_SEGMENT", "Segment", {"ann": "young"}),
    ]
    log = events("ann tea purchase 1", "ann pot purchase 1", "ann pen view 2", "ann tea view 2")
    graph = Graph.from_frames(log, triples=pd.concat(facts))
    nodes, relations = [*graph.products, *graph.entities, *graph.customers], [*graph.relations, "", "ALSO_VIEWED"]
    found = {
        f"{nodes[h]} {relations[r]} {nodes[t]} {w}"
        for h, r, t, w in zip(*all_triples(graph, TransESettings()), strict=True)
    }
    assert found == {
        *("ann BOUGHT tea 1.0", "ann BOUGHT pot 1.0", "ann VIEWED pen 0.25", "ann VIEWED tea 0.25"),
        *("pen ALSO_BOUGHT ink 1.0", "tea ALSO_BOUGHT pot 1.0", "pot ALSO_BOUGHT tea 1.0"),
        *("pen ALSO_VIEWED tea 0.25", "tea ALSO_VIEWED pen 0.25", "ann IN_SEGMENT Segment:young 1.0"),
    }


def test_transe_ranks_by_distance_from_customer_plus_bought_and_finds_a_strangers_taste_too():
    model = fitted("transe", GRAPH, dimension=16)
    target = model.customer_vectors[GRAPH.customers.find(["c4"])[0]] + model.translations[2]
    found = model.scores(GRAPH.histories.of(Ids(["c4"])))[0]
    np.testing.assert_allclose(found, -np.linalg.norm(model.vectors - target, axis=1), atol=1e-4)
    for history in (["c4 p1"], ["stranger p1", "stranger p4"]):
        assert {int(product[1:]) % 3 for product in order(model, *history)[:4]} == {1}


def test_kcf_is_the_weighted_sum_of_its_parts_standard_scores():
    weights = {"user-knn": 0.75, "rules": 0.25}
    parts = {name: fitted(name, GRAPH).scores(GRAPH.histories) for name in weights}
    expected = sum(weights[name] * (s.T - s.mean(axis=1)) / s.std(axis=1) for name, s in parts.items()).T
    np.testing.assert_allclose(fitted("kcf", GRAPH, parts=weights).scores(GRAPH.histories), expected, atol=1e-4)


def test_kcf_sets_aside_each_customers_latest_events():
    rest, later = validation_split(GRAPH, seed=0)
    assert len(rest.events) + len(later.events) == len(GRAPH.events)
    last_known, first_later = (
        pd.Series(part.events.time).groupby(part.people[part.events.person]) for part in (rest.histories, later)
    )
    assert (last_known.max() < first_later.min()).all()


@pytest.mark.parametrize("reorders", [True, False])
def test_kcf_learns_whether_customers_buy_the_same_products_again(reorders):
    log = random_events(seed=0, size=900, customers=60).assign(event="purchase")
    log = log.drop_duplicates(["customer_id", "product_id"]).groupby("customer_id").head(4)
    if reorders:
        log = pd.concat([log, log.assign(time=log.time + log.time.max())])
    graph = Graph.from_frames(log)
    first = fitted("kcf", graph, dimension=8, epochs=2).top(graph.histories, 1).frame()
    again = len(first.merge(graph.histories.pairs().frame())) / len(first)
    assert again > 0.9 if reorders else again < 0.1


def test_kcf_shares_name_its_parts_and_add_up():
    model = fitted("kcf", GRAPH, parts={"user-knn": 1, "rules": 1})
    shares = model.shares(Histories.from_frame(events("x p1")), "p4")
    assert shares["user-knn"] > 0
    assert sum(map(abs, shares.values())) == pytest.approx(1)
