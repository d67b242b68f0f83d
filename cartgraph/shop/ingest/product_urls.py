"""Keeps products' URLs in step with the template in the settings."""

from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import pages
from cartgraph.graphstore.shop_state import read_state
from cartgraph.graphstore.writers import nodes
from cartgraph.loaders.products.product import Product
from cartgraph.shop.workspace import Workspace


def relink(workspace: Workspace) -> None:
    """Rewrite them if the template has changed. Call it under the writers' lock."""
    store, settings = workspace.store, workspace.settings.load
    if read_state(store).product_url != settings.product_url:
        products = (Product.from_sources(*record) for record in nodes.all_products(store))
        for page in pages([{"id": product.id, "url": product.url(settings)} for product in products]):
            nodes.set_properties(store, page)
        schema.mark(store, product_url=settings.product_url)
