"""`cartgraph status`: shows the graph's counts and the published model."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.evaluate import print_kinds
from cartgraph.cli.output import printable, show, show_record
from cartgraph.shop.api import Shop

if TYPE_CHECKING:
    from cartgraph.shop.administration.status import Status


@click.command()
@format_option
@with_shop
def command(shop: Shop, format: str) -> None:
    """Show what the graph holds, and the published model with its age and its backtest."""
    found = shop.status()
    if format != "table":
        show_record(asdict(found), format)
        return
    for title, text in _lines(found):
        click.echo(f"{title:<15}{printable(text)}")
    if found.published and (backtest := found.published.backtest):
        click.echo("\nBacktest")
        metrics = list(dict.fromkeys(metric for figures in backtest.values() for metric in figures))
        show(["model", *metrics], [[name, *map(figures.get, metrics)] for name, figures in backtest.items()], format)
    if found.published and found.published.kinds:
        click.echo()
        print_kinds(found.published.kinds)


def _lines(found: "Status") -> Iterator[tuple[str, str]]:
    """Yield the lines of the status as a table shows it, each as a (title, text) pair."""
    yield "Home", found.home + (" (a simulated shop)" if found.simulated else "")
    yield "Database", found.database
    yield "Nodes", _format_counts(found.nodes)
    yield "Relationships", _format_counts(found.relationships)
    yield (
        "Events",
        _format_counts(found.events) + (f"; the latest at {found.latest_event}" if found.latest_event else ""),
    )
    if model := found.published:
        yield "Published", f"{model.model}, {_format_age(model.age_seconds)} ago ({model.version})"
    else:
        yield "Published", f"nothing; run `cartgraph {'run' if any(found.events.values()) else 'load events FILE'}`"
    if found.last_trained and not (model and model.version == found.last_trained):
        yield "Trained last", f"{found.last_trained}, which is not published"
    if found.writer:
        yield "Writing now", found.writer
    elif found.unfinished:
        yield "Cut short", f"a {found.unfinished}; run it again"


def _format_counts(counts: dict[str, int]) -> str:
    """Format the counts that are not zero as "1,200 Product, 35 Brand", or return "none"."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"


def _format_age(seconds: int) -> str:
    """Format a duration in the largest unit of which it has at least two."""
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit}"
    return f"{seconds} s"
