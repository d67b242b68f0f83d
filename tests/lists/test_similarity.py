"""Alternatives: content vectors that find the kind of product, and the search among them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.lists import similarity
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.similarity import ProductSimilarity, fit_similarity
from tests.lists.shops import fitted

PRICES = [5, 20, 80]


def catalogue(rows, columns=("name", "price")):
    """A graph of these products, with the ids p000, p001, and so on."""
    products = pd.DataFrame(rows, columns=list(columns)).assign(product_id=[f"p{n:03}" for n in range(len(rows))])
    filed = products.dropna(subset="category").itertuples() if "category" in products else ()
    triples = [("Product", row.product_id, "IN_CATEGORY", "Category", row.category) for row in filed]
    log = pd.DataFrame({"customer_id": ["ann"], "product_id": ["p000"]})
    return Graph.from_frames(log, products, pd.DataFrame(triples, columns=TRIPLE_COLUMNS))


def alternatives(graph, most, model=None):
    links = fit_similarity(graph, model)[1].links(graph.catalogue.available, most)
    return [links.target[links.owner == row].tolist() for row in range(len(graph.products))]


@pytest.mark.parametrize(
    ("template", "kinds", "collections"),
    [
        ("{1} {0}", ["Pens", "Mug", "Hoodie"], ["Blue Lake Park", "Old Town Hall", "Red Rock Bay", "Big Sky Farm"]),
        ("{0} {1}", ["Stylo", "Tasse", "Pull"], ["lac bleu", "vieille ville", "roche rouge", "grand ciel"]),
        ("{1}{0}", ["stift", "tasse", "jacke"], ["Rote Kinder", "Blaue Reise", "Grüne Sommer", "Gelbe Büro"]),
        ("{1}{0}", ["钢笔", "杯子", "外套"], ["蓝色湖泊", "古老城镇", "红岩海湾", "广阔天空"]),
    ],
    ids=["English", "French", "German", "Chinese"],
)
def test_the_kind_of_product_outweighs_a_collection_with_more_and_rarer_words(template, kinds, collections):
    rows = [
        (template.format(kind, name), price) for kind, price in zip(kinds, PRICES, strict=True) for name in collections
    ]
    for row, found in enumerate(alternatives(catalogue(rows), 3)):
        assert [other // 4 for other in found] == [row // 4] * 3


def test_a_promotional_category_counts_for_less_than_a_real_one():
    rows = [("", price, category) for price, category in zip(PRICES, ["Pens", "Mugs", "Coats"], strict=True)] * 6
    graph = catalogue(rows + [("", price, "Sale") for price in PRICES] * 2, ("name", "price", "category"))
    content = fit_similarity(graph)[1].content
    overlap = (content @ content.T).toarray()
    assert overlap[0, 3] > 3 * overlap[18, 21] > 0


def test_descriptions_relate_products_whose_names_say_nothing():
    rows = [("Aria", "A linen dress."), ("Bea", "Leather boots"), ("Cleo", "Silk dress"), ("Dot", "Warm boots")]
    assert alternatives(catalogue(rows, ("name", "description")), 1) == [[2], [3], [0], [1]]


def test_behaviour_orders_products_within_their_kind_and_not_across_kinds():
    graph = catalogue([("Red Mug", 5), ("Blue Mug", 5), ("Green Mug", 5), ("Tall Lamp", 50), ("Desk Lamp", 50)])
    vectors = np.array([[1, 0], [0, 1], [0.6, 0.8], [1, 0], [0, 1]])
    model = SimpleNamespace(products=graph.products, product_vectors=lambda: vectors)
    assert alternatives(graph, 3, model)[0] == [2, 1, 3]


def test_new_products_find_old_ones_and_each_other_through_a_saved_index(tmp_path):
    old = catalogue([("Blue Stapler", 5), ("Red Sofa", 500), ("Green Sofa", 400)])
    ProductIndex.build(old, fitted("popular", old), 1).save(tmp_path)
    rows = pd.DataFrame({"product_id": list("xyz"), "name": ["Red Stapler", "Yoga Mat", "Cork Mat"], "price": 6})
    new = Graph.from_frames(pd.DataFrame({"customer_id": [], "product_id": []}), rows)
    products, links = ProductIndex.load(tmp_path).links_of_new_products(new)
    assert dict(zip(products[links.owner], products[links.target], strict=True)) == {"x": "p000", "y": "z", "z": "y"}


def test_a_catalogue_searched_in_groups_keeps_its_kinds_together(monkeypatch):
    monkeypatch.setattr(similarity, "MAX_PAIRS", 1)
    monkeypatch.setattr(similarity, "MIN_GROUP_SIZE", 40)
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 4)) + "x" for _ in range(70)]
    kinds = rng.permutation(np.repeat(np.arange(40), 8))
    graph = catalogue([(f"{rng.choice(words[40:])} {words[kind]}", 1.2**kind) for kind in kinds])
    assert np.mean(kinds[np.array(alternatives(graph, 2))] == kinds[:, None]) > 0.95


def test_a_catalogue_searched_in_groups_still_finds_each_products_cluster(monkeypatch):
    monkeypatch.setattr(similarity, "MAX_PAIRS", 1)
    monkeypatch.setattr(similarity, "MIN_GROUP_SIZE", 200)
    rng = np.random.default_rng(0)
    cluster = rng.permutation(np.repeat(np.arange(20), 20))
    vectors = rng.normal(size=(20, 16))[cluster] + 0.05 * rng.normal(size=(400, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    search = ProductSimilarity(csr_array((400, 0)), vectors, np.zeros(400), np.full(400, np.nan))
    links = search.links(np.ones(400, bool), 3)
    assert len(links) == 1200
    assert np.mean(cluster[links.owner] == cluster[links.target]) > 0.95
