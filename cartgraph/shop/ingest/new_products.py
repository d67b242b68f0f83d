"""Give products their alternatives as soon as they are loaded, without waiting for the next publish."""

from cartgraph.core.errors import ModelError
from cartgraph.core.runtime.progress import log
from cartgraph.graphstore.graph_reader import read_products
from cartgraph.graphstore.lists import list_reader, list_writer
from cartgraph.graphstore.shop_state import read_state
from cartgraph.shop.published_model import PublishedModel
from cartgraph.shop.workspace import Workspace


def link_new_products(workspace: Workspace) -> None:
    """Write SIMILAR_TO edges for the products that were loaded since the last publish.

    They are found in the published product index, by content alone. Call it under the writers' lock.
    """
    store = workspace.store
    if not read_state(store).model_version or not (ids := list_writer.unlisted_products(store)):
        return
    from cartgraph.lists.edge_tables import links_table  # slow to import, and most loads bring no new product

    publication = list_reader.published(store)
    try:
        index = PublishedModel(workspace.home, publication).index
    except ModelError as error:
        log.info("New products get their alternatives at the next publish. %s", error)
        return
    if new := [id for id, row in zip(ids, index.products.find(ids), strict=True) if row < 0]:
        products, links = index.links_of_new_products(read_products(store, new))
        list_writer.add_lists(store, "Product", links_table(products, "SIMILAR_TO", links, products), publication.model)
