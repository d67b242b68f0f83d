"""`cartgraph forget`."""

from dataclasses import asdict

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show_record
from cartgraph.core.runtime.progress import log
from cartgraph.shop.workspace import Workspace


@click.command()
@click.argument("customers", nargs=-1, required=True, metavar="CUSTOMER...")
@format_option
@with_shop
def command(workspace: Workspace, customers: tuple[str, ...], format: str) -> None:
    """Erase customers, under all their aliases, from the graph and the home. No later load brings them back."""
    from cartgraph.shop.administration.forget import forget

    show_record(asdict(forget(workspace, customers)), format)
    log.info(
        "This cannot reach earlier backups and exports, or the freed bytes in Neo4j's own files; "
        "`db backup` and then `db restore --replace` purge those bytes."
    )
