"""Which stored lists are up to date after a publish that ranks only some customers."""

import numpy as np

from cartgraph.lists.list_basis import ListBasis
from tests.lists.shops import ORDERS, PRODUCTS, events, graph_of


def test_an_untouched_list_is_up_to_date_until_its_history_changes_or_a_product_is_back_on_sale(tmp_path):
    no_cups = PRODUCTS.assign(available=PRODUCTS["product_id"] != "cup")
    ListBasis.of(graph_of(events(ORDERS), products=no_cups), np.empty(0, object), None).save(tmp_path)

    def up_to_date(products):
        graph = graph_of(events(ORDERS), events({"bob": "hoe", "hal": "tea"}, day=2), products=products)
        basis = ListBasis.of(graph, np.array(["ann", "bob"], object), ListBasis.load(tmp_path))
        histories = {name: graph.events[graph.customers[graph.events.person] == name] for name in ("ann", "bob", "hal")}
        return [name for name, own in histories.items() if basis.has_history(name, len(own), own.time.max())]

    assert up_to_date(no_cups) == ["ann", "hal"]
    assert up_to_date(PRODUCTS) == ["hal"]
