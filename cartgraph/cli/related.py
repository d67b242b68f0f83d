"""`cartgraph similar` and `cartgraph together`: list a product's alternatives, or what is bought with it."""

from pathlib import Path
from typing import Any, Literal

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.list_options import FILE, LIVE, given, list_options
from cartgraph.cli.output import show
from cartgraph.core.errors import InputError
from cartgraph.shop.api import Shop


def _command(kind: Literal["similar", "together"], summary: str) -> click.Command:
    """Build the `similar` or the `together` command, with `summary` as the first line of its help."""

    @click.command(kind, help=f"{summary}\n\nFor several products, or --products, each row starts with anchor_id.")
    @click.argument("ids", nargs=-1, metavar="[PRODUCT]...")
    @click.option("--products", type=FILE, help="A file with a product_id column.")
    @list_options(LIVE)
    @format_option
    @with_shop
    def command(shop: Shop, ids: tuple[str, ...], products: Path | None, format: str, **options: Any) -> None:
        if bool(ids) == bool(products):
            raise InputError("Name the products in one way: as arguments, or with --products.")
        show(*shop.related_rows(kind, products or (ids if len(ids) > 1 else ids[0]), **given(options)), format)

    return command


similar = _command("similar", "List alternatives to a product.")
together = _command("together", "List what is bought with a product.")
