"""`cartgraph placements`: reports each placement's showings, clicks and sales."""

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show_frame
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop


@click.command()
@click.option("--since", metavar="DATE", help="Count from this date on, in UTC.")
@click.option("--until", metavar="DATE", help="And before this one.")
@format_option
@with_shop
def command(shop: Shop, since: str | None, until: str | None, format: str) -> None:
    """Show how often each placement was shown and clicked, and the orders and revenue that followed a click."""
    report = shop.placements(since, until)
    show_frame(report, format)
    if report.empty:
        log.info("No placement was shown or clicked. POST /api/page shows them; see docs/storefront.md.")
    else:
        log.info("A sale after a click may have happened without it. `cartgraph impact` measures what lists cause.")
