"""`cartgraph publish`."""

from dataclasses import asdict

import click

from cartgraph.cli.common import format_option, with_workspace
from cartgraph.cli.output import show_record
from cartgraph.shop.workspace import Workspace


@click.command()
@click.argument("model", required=False)
@format_option
@with_workspace
def command(workspace: Workspace, model: str | None, format: str) -> None:
    """Write the lists of the model trained last to the graph.

    MODEL names another: a version in this home, or the folder of a model that was trained elsewhere from a snapshot.
    """
    from cartgraph.shop.publish import publish

    show_record(asdict(publish(workspace, model)), format)
