"""`cartgraph score`: scores given pairs of a customer and a product."""

from pathlib import Path

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show_frame
from cartgraph.shop.api import Shop


@click.command()
@click.argument("pairs", type=click.Path(path_type=Path))
@format_option
@with_shop
def command(shop: Shop, pairs: Path, format: str) -> None:
    """Add a score to each row of PAIRS, a file with customer_id and product_id columns.

    It comes from the model trained last. It lies between 0 and 1, and is not a chance of buying.
    """
    show_frame(shop.score(pairs), format)
