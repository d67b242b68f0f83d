"""`cartgraph rules`."""

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show
from cartgraph.shop.workspace import Workspace


@click.command()
@format_option
@with_shop
def command(workspace: Workspace, format: str) -> None:
    """List the rules of `load rules`, with how many products each applies to and whether it is in force."""
    from cartgraph.shop.ingest.rules import COLUMNS, rule_rows

    show(COLUMNS, rule_rows(workspace), format)
