"""`cartgraph recommend`: lists products for customers, visitors or a cart."""

from pathlib import Path
from typing import Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.list_options import FILE, LIVE, NEW_ONLY, NOT_BOUGHT, given, list_options
from cartgraph.cli.output import show
from cartgraph.core.errors import InputError
from cartgraph.shop.api import Shop


@click.command()
@click.argument("ids", nargs=-1, metavar="[CUSTOMER]...")
@click.option("--customers", type=FILE, help="A file with a customer_id column.")
@click.option("--all", "everyone", is_flag=True, help="Every customer.")
@click.option("--visitors", type=FILE, help="A file of events of people who are not in the graph.")
@click.option("--cart", multiple=True, metavar="ID", help="A product in a cart. Repeatable.")
@click.option("--wide", is_flag=True, help="A row a customer, as a mailing tool imports it.")
@list_options(NOT_BOUGHT, NEW_ONLY, LIVE)
@format_option
@with_shop
def command(shop: Shop, ids: tuple[str, ...], customers: Path | None, format: str, **options: Any) -> None:
    """List products for customers, visitors or a cart.

    `source` says which list a row came from: `personal` is the model's, and the others are fallbacks.
    """
    if ids and customers:
        raise InputError("Customers are named both as arguments and with --customers; give one or the other.")
    show(*shop.recommend_rows(ids or customers, **given(options)), format)
