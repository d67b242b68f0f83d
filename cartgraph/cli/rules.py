"""`cartgraph rules`: lists the merchandising rules."""

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show
from cartgraph.shop.api import Shop


@click.command()
@format_option
@with_shop
def command(shop: Shop, format: str) -> None:
    """List the merchandising rules, with how many products each applies to and whether it is in force."""
    show(*shop.rule_rows(), format)
