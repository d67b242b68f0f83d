"""`cartgraph impact`: reports the A/B test of recommendations against the control group."""

from dataclasses import asdict, astuple, fields

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show, show_record
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop


@click.command()
@click.option("--since", required=True, metavar="DATE", help="Count purchases from this date on, in UTC.")
@click.option("--until", metavar="DATE", help="And before this one.")
@format_option
@with_shop
def command(shop: Shop, since: str, until: str | None, format: str) -> None:
    """Compare the sales of customers who got lists with those of the control group, with 95% intervals."""
    found = shop.impact(since, until)
    if format == "json":
        show_record(asdict(found), format)
        return
    show([field.name for field in fields(found.comparisons[0])], map(astuple, found.comparisons), format)
    for group, size in found.customers.items():
        log.info("%s: %s customers, of whom %s bought", group, f"{size:,}", f"{found.buyers[group]:,}")
    for note in found.notes:
        log.warning("%s", note)
