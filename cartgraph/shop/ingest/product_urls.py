"""Keeps products' URLs in step with the template in the settings."""

from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import pages
from cartgraph.graphstore.shop_state import read_state
from cartgraph.graphstore.writers import nodes
from cartgraph.shop.identity.product_identity import build_product
from cartgraph.shop.identity.statements import decode
from cartgraph.shop.workspace import Workspace


def relink(workspace: Workspace) -> None:
    """Rewrite the products' URLs if the template has changed. Call it under the writers' lock."""
    store, settings = workspace.store, workspace.settings.load
    if read_state(store).product_url != settings.product_url:
        products = (build_product(one.id, decode(one.id, one.sources)) for one in nodes.all_products(store))
        for page in pages([{"id": product.id, "url": product.url(settings)} for product in products]):
            nodes.set_properties(store, page)
        schema.mark(store, product_url=settings.product_url)
