"""One saved model that serves each kind of list from a different one."""

import numpy as np

from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.models.registry import load_model, make_model
from cartgraph.models.routing import CARTS, CUSTOMERS, NEW_TO_CUSTOMERS, VISITORS, RoutedModel
from tests.models.tiny import events, random_events, shop

ROUTES = {CUSTOMERS: "buy-again", NEW_TO_CUSTOMERS: "ease", VISITORS: "item-knn", CARTS: "co-occurrence"}
PEOPLE = {"cart": CARTS, "c1": CUSTOMERS, "browser": VISITORS, "buyer": CUSTOMERS}


def test_each_person_gets_the_list_and_scores_of_their_kinds_model_after_saving(tmp_path):
    routed = RoutedModel({kind: make_model(name) for kind, name in ROUTES.items()})
    routed.fit(shop(random_events(seed=0)), FitOptions())
    routed.save(tmp_path)
    loaded = load_model(tmp_path)
    log = events("cart p1 cart 9", "c1 p2 view 9", "browser p3 view 9", "browser p1 cart 9", "buyer p4 purchase 9")
    histories, pairs = Histories.from_frame(log), Pairs.from_ids(list(PEOPLE), ["p5"] * 4)

    def lists(model, allowed):
        return model.top(histories, 5, allowed).frame().groupby("customer_id")["product_id"].agg(list)

    everything, new_only = CandidateFilter(), CandidateFilter(excluded=(histories.pairs(),))
    assert loaded.name == "buy-again"
    for row, (person, kind) in enumerate(PEOPLE.items()):
        assert lists(loaded, everything)[person] == lists(routed.routes[kind], everything)[person]
        np.testing.assert_allclose(
            loaded.score(histories, pairs)[row], routed.routes[kind].score(histories, pairs)[row]
        )
    assert lists(loaded, new_only)["buyer"] == lists(routed.routes[NEW_TO_CUSTOMERS], new_only)["buyer"]
    assert lists(loaded, new_only)["buyer"] != lists(routed.routes[CUSTOMERS], new_only)["buyer"]
