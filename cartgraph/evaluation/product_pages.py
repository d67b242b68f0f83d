"""Rank product pages for a backtest, with the code that publishes them and with each page's baseline."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import Model, Ranking
from cartgraph.lists.complements import COOCCURRENCE, LEARNED, PAGE_EVENTS, complement_links
from cartgraph.lists.product_index import PARTNER_DEPTH
from cartgraph.lists.similarity import CONTENT_ONLY, fit_similarity, product_embeddings


def rank_product_pages(graph: Graph, model: Model, kind: str, pages: Histories, length: int) -> dict[str, Ranking]:
    """Rank the lists of product pages with the learned ranker and a baseline, and return them by ranker name.

    `kind` is "together", "also_viewed" or "similar". Each person in `pages` is one test query, whose only event names
    the product whose page is being shown.
    """
    known = pages.reindex(graph.products).events
    anchors = np.unique(known.product)
    if kind in PAGE_EVENTS:
        depth, embeddings = max(PARTNER_DEPTH, length), product_embeddings(graph, model)
        links = complement_links(
            graph, PAGE_EVENTS[kind], depth, length, [LEARNED, COOCCURRENCE], anchors, embeddings=embeddings
        )
    else:
        _, learned = fit_similarity(graph, model)
        rankers = {LEARNED: learned, CONTENT_ONLY: learned.content_only()}
        links = {name: ranker.links(graph.catalogue.available, length, anchors) for name, ranker in rankers.items()}
    rankings = {}
    for name, all_links in links.items():
        shown, row = all_links.first(length).of(known.product)
        rankings[name] = Ranking(pages.people, graph.products, known.person[row], shown.target, shown.score)
    return rankings
