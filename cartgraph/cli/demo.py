"""`cartgraph demo`: runs the whole workflow on a simulated shop."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from cartgraph.cli.common import format_option, home_option, named_home
from cartgraph.cli.output import show_frame
from cartgraph.core.runtime.progress import log

if TYPE_CHECKING:
    from cartgraph.shop.administration.demo import Demo

NEXT = """
The shop is simulated, so its figures say nothing about a real one. Its files are in {files}

Point the other commands at it, and try:

  export CARTGRAPH_HOME={home}; unset NEO4J_URI
  cartgraph status
  cartgraph recommend {customer}
  cartgraph explain {customer} {product}
  cartgraph together {product}
  cartgraph serve

Its Neo4j keeps running until: cartgraph db stop --home {home}"""


@click.command()
@click.option("--events", type=click.IntRange(min=1), default=20_000, show_default=True, help="The shop's size.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Gives another shop.")
@click.option("--shape", default="boutique", show_default=True, help="The kind of shop: also grocer or marketplace.")
@click.option("--model", metavar="NAME", help="The model to publish, instead of the blend.")
@format_option
@home_option
def command(format: str, **options: Any) -> None:
    """Try it all on a simulated shop: write its files, load them, train, publish and print some lists.

    The demo has a managed database and a home of its own, ./.cartgraph-demo unless --home names another.
    It ignores NEO4J_URI and CARTGRAPH_HOME.
    """
    from cartgraph.shop.administration.demo import demo

    done = demo(named_home(), **{name: value for name, value in options.items() if value is not None})
    if format == "table":
        _show_lists(done)
    else:
        show_frame(done.lists, format)
    customer, product = done.lists.iloc[0][["customer_id", "product_id"]]
    log.info(NEXT.format(files=done.files, home=shlex.quote(str(done.home)), customer=customer, product=product))


def _show_lists(done: "Demo") -> None:
    """Print what each sample customer bought, and then their recommendations."""
    for customer, rows in done.lists.groupby("customer_id"):
        click.echo(f"\nSimulated customer {customer} bought {', '.join(done.bought[customer])}. New to them:\n")
        show_frame(rows[["rank", "product_id", "name", "reason"]], "table")
