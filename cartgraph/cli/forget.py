"""`cartgraph forget`: erases customers' data."""

from dataclasses import asdict

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show_record
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop


@click.command()
@click.argument("customers", nargs=-1, required=True, metavar="CUSTOMER...")
@format_option
@with_shop
def command(shop: Shop, customers: tuple[str, ...], format: str) -> None:
    """Erase customers, under all their aliases, from the graph and the home. No later load brings them back."""
    show_record(asdict(shop.forget(customers)), format)
    log.info(
        "This cannot reach earlier backups and exports, or the freed bytes in Neo4j's own files; "
        "`db backup` and then `db restore --replace` purge those bytes."
    )
