"""`cartgraph recommend`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.list_options import FILE, list_options
from cartgraph.cli.output import show
from cartgraph.core.errors import InputError
from cartgraph.shop.workspace import Workspace


@click.command()
@click.argument("ids", nargs=-1, metavar="[CUSTOMER]...")
@click.option("--customers", type=FILE, help="A file with a customer_id column.")
@click.option("--all", "everyone", is_flag=True, help="Every customer.")
@click.option("--visitors", type=FILE, help="A file of events of people who are not in the graph.")
@click.option("--cart", multiple=True, metavar="ID", help="A product in a cart. Repeatable.")
@click.option("--not-bought", is_flag=True, help="Leave out what the person has bought.")
@click.option("--new-only", is_flag=True, help="Leave out what they have bought, carted or viewed.")
@click.option("--wide", is_flag=True, help="A row a customer, as a mailing tool imports it.")
@list_options
@format_option
@with_shop
def command(
    workspace: Workspace,
    ids: tuple[str, ...],
    customers: Path | None,
    everyone: bool,
    visitors: Path | None,
    cart: tuple[str, ...],
    not_bought: bool,
    new_only: bool,
    wide: bool,
    format: str,
    **options: Any,
) -> None:
    """List products for customers, visitors or a cart.

    `source` says which list a row came from: `personal` is the model's, and the others are fallbacks.
    """
    from cartgraph.shop.serving.recommend import table
    from cartgraph.shop.serving.requests import build_request, resolve_recipients

    if ids and customers:
        raise InputError("Customers are named both as arguments and with --customers; give one or the other.")
    request = replace(build_request(workspace, **options), not_bought=not_bought, new_only=new_only)
    asked = resolve_recipients(workspace, request, ids or customers, everyone, visitors, cart or None)
    show(*table(workspace, *asked, wide), format)
