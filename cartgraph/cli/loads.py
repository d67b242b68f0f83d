"""`cartgraph loads` and `cartgraph unload`: the load history, and taking loads back."""

from dataclasses import asdict

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show, show_record
from cartgraph.shop.api import Shop


@click.command()
@format_option
@with_shop
def loads(shop: Shop, format: str) -> None:
    """List the loads, newest first. What was posted over HTTP is grouped by day."""
    from cartgraph.graphstore.load_history import COLUMNS, read_loads  # `Shop.loads` would import pandas

    show(COLUMNS, (load[: len(COLUMNS)] for load in read_loads(shop.store)), format)


@click.command()
@click.argument("ids", nargs=-1, metavar="ID...")
@click.option("--before", metavar="DATE", help="Delete the events before this date or time instead.")
@format_option
@with_shop
def unload(shop: Shop, ids: tuple[str, ...], before: str | None, format: str) -> None:
    """Take loads back, as if they had never happened. `cartgraph loads` lists their ids.

    A load can be taken back for 30 days.
    """
    result = shop.unload(*ids, before=before)
    if format != "table":
        show_record(asdict(result), format)
        return
    done = f"Took back load {', '.join(map(str, result.loads))}" if result.loads else "Deleted the older events"
    click.echo(f"{done}: {_describe_change(result.events, 'event')}, {_describe_change(result.products, 'product')}.")
    if result.repeated_by:
        click.echo(f"Some of the events stay, because load {', '.join(map(str, result.repeated_by))} gave them too.")
    click.echo("The published lists stay until the next `cartgraph run`, which trains afresh.")


def _describe_change(fewer: int, noun: str) -> str:
    """Describe a count that has fallen by `fewer`, as in "3 events fewer", or "1 product more" if it is negative."""
    return f"{abs(fewer):,} {noun}{'' if abs(fewer) == 1 else 's'} {'more' if fewer < 0 else 'fewer'}"
