"""Build the rows that `publish` writes as edges: a table for each node label that owns lists."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cartgraph.core.control_group import CONTROL, control_group
from cartgraph.core.data.array_ops import rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import Model
from cartgraph.core.request import Caps, Request
from cartgraph.core.runtime.memory import require_memory
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.settings.publish import PublishSettings
from cartgraph.core.vocabulary import VIEW
from cartgraph.lists.links import Links, category_links
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.ranking import PERSONAL
from cartgraph.lists.recommendations import for_people

RELATIONSHIP_TYPES = {"similar": "SIMILAR_TO", "bought_with": "BOUGHT_WITH", "viewed_with": "VIEWED_WITH"}
# The whole shop's top lists are long, because they fill everyone's short lists.
TOP_LIST_LENGTH = 100
BYTES_PER_ROW = 350  # while the tables are compared and written


def require_publishing_memory(graph: Graph, settings: PublishSettings) -> None:
    """Raise an error if the tables of edges to publish for this graph would not fit in memory."""
    people = len(customers_to_publish(graph, graph.products, settings))
    rows = people * min(settings.list_length, len(graph.products))
    rows += 2 * len(graph.products) * min(settings.product_list_length, len(graph.products))
    require_memory(
        rows * BYTES_PER_ROW,
        f"Publishing for {people:,} customers and {len(graph.products):,} products",
        "lower list_length or product_list_length under [publish] in cartgraph.toml",
    )


def customer_table(
    graph: Graph,
    model: Model,
    index: ProductIndex,
    settings: PublishSettings,
    customers: np.ndarray | None = None,
    templates: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Rank customers' personal lists, and return them as a table with a row for each RECOMMENDED edge.

    `customers` defaults to everyone who gets a stored list. `templates` holds the shop's own wording of reasons, by
    reason code.
    """
    request = Request(
        n=settings.list_length,
        not_bought=settings.not_bought,
        new_only=settings.new_only,
        caps=Caps(settings.per_category, settings.max_repeats, settings.max_similar),
    )
    people = Ids(customers_to_publish(graph, model.products, settings) if customers is None else customers)
    products, control = Ids(graph.products[graph.catalogue.available]), Ids(control_group(people, settings.holdout))
    lists = for_people(model, index, graph.histories.of(people), products, request, control)
    with spinner("Arranging customers' lists"):
        own = lists[(lists.source == PERSONAL) | (lists.source == CONTROL)]
        table = pd.DataFrame(own.arrays(), copy=False).drop(columns="source")
        return table.assign(type="RECOMMENDED", reason=own.reasons.texts(own.product, index, templates or {}))


def product_and_top_list_tables(
    graph: Graph, index: ProductIndex, settings: PublishSettings
) -> dict[str, pd.DataFrame]:
    """Build the tables of product-page lists, and of the top lists of each category and of the whole shop.

    The tables are returned by the label of the nodes that own the lists: Product, Category and Cartgraph.
    """
    available = graph.catalogue.available

    def table(owners: Ids, links: dict[str, Links]) -> pd.DataFrame:
        """Return one table of edges from these owners, given their links by relationship type."""
        return pd.concat([links_table(owners, type, rows, graph.products) for type, rows in links.items()])

    def overall(scores: np.ndarray) -> Links:
        """Return the whole shop's top list by `scores`, as the links of a single owner."""
        rows = np.flatnonzero(available & (scores > 0))
        return Links.ranked(0 * rows, rows, scores[rows]).first(max(TOP_LIST_LENGTH, settings.list_length))

    top_lists = {"TRENDING": index.trending, "BEST_SELLER": index.buyers}
    with spinner("Arranging products' lists"):
        by_category = {type: category_links(graph, scores, settings.list_length) for type, scores in top_lists.items()}
        return {
            "Product": table(
                graph.products, {RELATIONSHIP_TYPES[source]: links for source, links in index.published.items()}
            ),
            "Category": table(graph.labelled["Category"][1], by_category),
            "Cartgraph": table(Ids(["shop"]), {type: overall(scores) for type, scores in top_lists.items()}),
        }


def customers_to_publish(graph: Graph, known: Ids, settings: PublishSettings) -> np.ndarray:
    """Return the ids of the customers who get a stored list.

    Guests get none, and of the people who have only ever viewed products only the most recent do. In a web log those
    are most of the visitors, and for_you.cypher answers them from their products' edges.
    """
    histories, events = graph.histories, graph.events
    wanted = (np.diff(histories.reindex(known).starts) > 0) & ~graph.guest

    def never(rows: np.ndarray) -> np.ndarray:
        """Return a mask of the people who have no event in the mask `rows`."""
        return np.bincount(events.person[rows], minlength=len(histories)) == 0

    browser, one_product = (
        never(events.kind != VIEW),
        never(events.product != events.product[histories.starts[events.person]]),
    )
    for group, most in (
        (browser & one_product, settings.one_click_lists),
        (browser & ~one_product, settings.browser_lists),
    ):
        people = np.flatnonzero(wanted & group)
        latest_first = np.argsort(-events.time[histories.starts[people + 1] - 1], kind="stable")
        wanted[people[latest_first[most:]]] = False
    return graph.customers[wanted]


def links_table(owners: Ids, type: str, links: Links, products: Ids) -> pd.DataFrame:
    """Turn links into rows of one relationship type, with ids and ranks."""
    columns = {"owner": owners[links.owner], "product": products[links.target], "score": links.score}
    return pd.DataFrame(columns | {"rank": rank_in_group(links.owner) + 1, "type": type})
