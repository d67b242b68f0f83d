"""`cartgraph explain`: shows why a product has its score for a customer."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.list_options import LIVE, NEW_ONLY, NOT_BOUGHT, given
from cartgraph.cli.output import show, show_record
from cartgraph.shop.api import Shop

if TYPE_CHECKING:
    from cartgraph.shop.serving.explain import Explanation


@click.command()
@click.argument("customer")
@click.argument("product")
@click.option("--paths", type=click.IntRange(1, 100), default=3, show_default=True, help="The most of each kind.")
@NOT_BOUGHT
@NEW_ONLY
@LIVE
@format_option
@with_shop
def command(shop: Shop, customer: str, product: str, paths: int, format: str, **options: Any) -> None:
    """Show each signal's share in a score, the attention weights behind it, and related paths in the graph."""
    explanation = shop.explain(customer, product, paths, **given(options))
    if format != "json":
        show(["part", "value", "detail"], _rows(explanation), format)
        return
    links = [
        {"kind": link.kind, "weight": link.weight, "text": str(link.path), **asdict(link.path)}
        for link in explanation.paths
    ]
    show_record(asdict(explanation) | {"paths": links}, format)


def _rows(explanation: "Explanation") -> Iterator[tuple[str, float | None, str]]:
    """Yield an explanation as table rows of (part, value, detail)."""
    yield "score", explanation.score, f"{explanation.name or explanation.product_id}, by {explanation.model}"
    yield "rank", explanation.rank, "in their list" if explanation.rank else "not in their list"
    yield "reason", None, explanation.reason
    for link in explanation.paths:
        yield "path", link.weight, str(link.path)
    for attended in explanation.attention:
        yield "attention", attended.weight, f"{attended.event} of {attended.name or attended.product_id}"
    for signal, share in explanation.shares.items():
        yield "signal", share, signal
