"""`cartgraph publish`: writes a trained model's lists to the graph."""

from dataclasses import asdict

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show_record
from cartgraph.core.runtime import torchrun
from cartgraph.shop.api import Shop


@click.command()
@click.argument("model", required=False)
@click.option("--rollback", is_flag=True, help="Return to the model that was published before this one.")
@format_option
@with_shop
def command(shop: Shop, model: str | None, rollback: bool, format: str) -> None:
    """Write the lists of the model trained last to the graph.

    MODEL names another: a version in this home, or the folder of a model that was trained elsewhere from a snapshot.
    """
    published = shop.publish(model, rollback=rollback)
    if torchrun.is_leader():
        show_record(asdict(published), format)
