"""`cartgraph page` and `cartgraph rerank`: fill a page's placements, and reorder products for one shopper."""

from pathlib import Path
from typing import Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.list_options import FILE, NEW_ONLY, NOT_BOUGHT, given, list_options
from cartgraph.cli.output import show, show_frame
from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop
from cartgraph.shop.serving.api import DEFAULT_WEIGHT

customer_option = click.option("--customer", metavar="ID", help="The shopper, if they are known.")
events_option = click.option("--events", type=FILE, help="A file of the shopper's events that are not in the graph.")


@click.command()
@click.argument("placements", nargs=-1, required=True, metavar="PLACEMENT...")
@customer_option
@events_option
@click.option("--product", metavar="ID", help="The product whose page it is.")
@click.option("--cart", multiple=True, metavar="ID", help="A product in the cart. Repeatable.")
@click.option("--offset", type=int, help="Skip this many rows of each list.")
@list_options(NOT_BOUGHT, NEW_ONLY)
@format_option
@with_shop
def page(shop: Shop, placements: tuple[str, ...], format: str, **options: Any) -> None:
    """Fill the placements of one page, with no product twice.

    A PLACEMENT is one of cartgraph.toml, or a kind of list: for_you, similar, together, also_viewed, cart, buy_again,
    recently_viewed, trending or best_sellers.
    """
    filled = shop.page(placements, **given(options))
    for kind, ids in filled.unknown.items():
        if ids:
            log.warning("Passed over unknown %s: %s", kind, ", ".join(ids))
    show(filled.COLUMNS, filled.rows(), format)


@click.command()
@click.argument("ids", nargs=-1, metavar="[PRODUCT]...")
@click.option("--products", type=FILE, help="A file with a product_id column.")
@customer_option
@events_option
@click.option("--weight", default=DEFAULT_WEIGHT, show_default=True, help="From 0, the given order, to 1, the model's.")
@format_option
@with_shop
def rerank(shop: Shop, ids: tuple[str, ...], products: Path | None, format: str, **options: Any) -> None:
    """Put products, such as search results, in one shopper's order.

    Nothing is dropped: unknown, unavailable and blocked ids go last.
    """
    if bool(ids) == bool(products):
        raise InputError("Name the products in one way: as arguments, or with --products.")
    show_frame(shop.rerank(products or ids, **options), format)
