"""The "bought together" and "also viewed" rankings."""

import numpy as np
import pandas as pd

from cartgraph.core.data.graph import Graph
from cartgraph.core.vocabulary import DAY, PURCHASE, VIEW
from cartgraph.lists.complements import LEARNED, PRIOR_WEIGHTS, complement_links, fit_weights
from cartgraph.lists.pair_features import FEATURES
from cartgraph.models.attributes import attribute_matrix


def shop(baskets, event="purchase", days=None, products=None):
    """Each basket is a new customer's visit, a minute a product. By default they all come on one day."""
    rows = [
        (f"c{number}", product, (0 if days is None else days[number]) * DAY + 60_000 * step)
        for number, basket in enumerate(baskets)
        for step, product in enumerate(basket.split())
    ]
    log = pd.DataFrame(rows, columns=["customer_id", "product_id", "time"])
    return Graph.from_frames(log.assign(event=event, session_id=log["customer_id"]), products)


def lists(graph, kind=PURCHASE, length=5):
    links = complement_links(graph, kind, 50, length)[LEARNED].first(length)
    return pd.Series(graph.products[links.target]).groupby(graph.products[links.owner]).agg(list)


FILLER = [f"x{number} y{number}" for number in range(200)]


def test_a_coincidence_never_outranks_a_supported_partner():
    """The scale has all else in its favour: its orders are newer, smaller and at the same price."""
    old = [f"candle holder {' '.join(f'o{order}-{line}' for line in range(30))}" for order in range(3)]
    baskets = [*old, *FILLER, "candle scale", "candle scale"]
    prices = pd.DataFrame({"product_id": ["candle", "scale", "holder"], "price": [3, 3, 90]})
    graph = shop(baskets, days=[0] * 3 + [100] * 202, products=prices)
    assert lists(graph)["candle"][:2] == ["holder", "scale"]


def test_a_grocers_staples_do_not_fill_every_list():
    rng = np.random.default_rng(0)
    baskets = []
    for pair in rng.integers(150, size=6000):
        # Milk is in half of all orders, and in every order of the first pair.
        staples = [staple for staple in ("milk", "bread") if rng.random() < 0.5 or (pair, staple) == (0, "milk")]
        baskets.append(" ".join([f"a{pair}", *[f"b{pair}"] * (rng.random() < 0.3), *staples]))
    found = lists(shop(baskets, days=np.arange(6000) // 100))
    assert found.map(lambda products: "milk" in products).mean() < 0.1
    assert "milk" in found["a0"]
    assert all(f"b{pair}" in found[f"a{pair}"] for pair in range(150))


def test_also_viewed_puts_the_page_that_is_opened_next_first():
    assert lists(shop([*["aside sofa rug zebra"] * 5, *FILLER], "view"), VIEW)["sofa"] == ["rug", "aside", "zebra"]


def test_the_weights_follow_what_predicts_the_shops_own_last_weeks():
    """In this shop everything is bought with something of a very different price, against the prior."""
    rng = np.random.default_rng(0)
    products = pd.DataFrame({"product_id": [f"p{n}" for n in range(20)], "price": [1, 100] * 10})
    early = [" ".join(rng.choice(products["product_id"], 2, replace=False)) for _ in range(4000)]
    late = [f"p{2 * rng.integers(10)} p{2 * rng.integers(10) + 1}" for _ in range(1000)]
    graph = shop(early + late, days=np.arange(5000) // 50, products=products)
    weights = dict(zip(FEATURES, fit_weights(graph, PURCHASE, attribute_matrix(graph)), strict=True))
    assert weights["price distance"] > 0.3 > 0 > PRIOR_WEIGHTS["price distance"]
