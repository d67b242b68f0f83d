"""Everything that `publish` writes, as a table for each label that owns lists."""

import numpy as np
import pandas as pd

from cartgraph.core.columns import places
from cartgraph.core.graph import Graph
from cartgraph.core.histories import Histories
from cartgraph.core.index import Ids
from cartgraph.core.model import Model
from cartgraph.core.request import Request
from cartgraph.core.settings.publish import PublishSettings
from cartgraph.core.vocabulary import VIEW
from cartgraph.lists.evidence import Evidence
from cartgraph.lists.links import Links, category_links
from cartgraph.lists.ranking import PERSONAL
from cartgraph.lists.reasoned import for_people

TYPES = {"similar": "SIMILAR_TO", "bought_with": "BOUGHT_WITH", "viewed_with": "VIEWED_WITH"}
# The whole shop's charts are long, because they fill everyone's short lists.
CHART_LENGTH = 100


def edge_tables(graph: Graph, model: Model, evidence: Evidence, settings: PublishSettings) -> dict[str, pd.DataFrame]:
    available = graph.catalogue.available
    request = Request(
        n=settings.list_length,
        not_bought=settings.not_bought,
        new_only=settings.new_only,
        per_category=settings.per_category,
    )
    histories = worth_storing(graph, model, settings.one_click_lists)
    lists = for_people(model, evidence, histories, Ids(graph.products[available]), request)
    customers = pd.DataFrame(lists[lists.source == PERSONAL].arrays(), copy=False).drop(columns="source")

    def table(owners: Ids, links: dict[str, Links]) -> pd.DataFrame:
        return pd.concat([_table(owners, type, rows, graph.products) for type, rows in links.items()])

    def overall(scores: np.ndarray) -> Links:
        rows = np.flatnonzero(available & (scores > 0))
        return Links.ranked(0 * rows, rows, scores[rows]).first(max(CHART_LENGTH, settings.list_length))

    charts = {"TRENDING": evidence.trending, "BEST_SELLER": evidence.buyers}
    by_category = {type: category_links(graph, scores, settings.list_length) for type, scores in charts.items()}
    return {
        "Customer": customers.assign(type="RECOMMENDED"),
        "Product": table(graph.products, {TYPES[source]: links for source, links in evidence.published.items()}),
        "Category": table(graph.labelled["Category"][1], by_category),
        "Cartgraph": table(Ids(["shop"]), {type: overall(scores) for type, scores in charts.items()}),
    }


def worth_storing(graph: Graph, model: Model, one_click_lists: int) -> Histories:
    """The customers who get a list of their own: not guests, and only the latest of those who just viewed one product.

    In a web log those are most of the visitors, and for_you.cypher answers them from that product's edges.
    """
    histories, events = graph.histories, graph.events
    wanted = (np.diff(histories.over(model.products).starts) > 0) & ~graph.guest
    more = (events.kind != VIEW) | (events.product != events.product[histories.starts[events.person]])
    one_click = np.flatnonzero(wanted & (np.bincount(events.person[more], minlength=len(histories)) == 0))
    latest_first = np.argsort(-events.time[histories.starts[one_click + 1] - 1], kind="stable")
    wanted[one_click[latest_first[one_click_lists:]]] = False
    return histories.of(Ids(graph.customers[wanted]))


def _table(owners: Ids, type: str, links: Links, products: Ids) -> pd.DataFrame:
    columns = {"owner": owners[links.owner], "product": products[links.target], "score": links.score}
    return pd.DataFrame(columns | {"rank": places(links.owner) + 1, "type": type})
