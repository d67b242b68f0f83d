"""`cartgraph query`: lists, prints or runs the named Cypher queries."""

from collections import defaultdict

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show
from cartgraph.core.errors import InputError
from cartgraph.graphstore.lists.query_library import NamedQuery, library, named
from cartgraph.shop.api import Shop


@click.command()
@click.argument("name", required=False)
@click.argument("pairs", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--show", "only_text", is_flag=True, help="Print the query instead of running it.")
@format_option
@with_shop
def command(shop: Shop, name: str | None, pairs: tuple[str, ...], only_text: bool, format: str) -> None:
    """List the named Cypher queries, or run the one called NAME.

    Repeat a key to give a list: cartgraph query for_cart cart=A1 cart=B2 n=5
    """
    if name is None:
        show(["name", "parameters", "summary"], map(_listing_row, library().values()), format)
    elif only_text:
        click.echo(named(name).text, nl=False)
    else:
        show(*shop.query_rows(name, **_parse_parameters(pairs)), format)


def _listing_row(query: NamedQuery) -> tuple[str, str, str]:
    """Return a query's name, its parameters with the optional ones in brackets, and its summary."""
    names = [name if parameter.required else f"[{name}]" for name, parameter in query.parameters.items()]
    return query.name, " ".join(names), query.summary


def _parse_parameters(pairs: tuple[str, ...]) -> dict[str, list[str]]:
    """Parse KEY=VALUE arguments into a list of values for each key. A hyphen in a key becomes an underscore."""
    parameters = defaultdict(list)
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{pair!r} is not a parameter; write it as KEY=VALUE, such as n=5.")
        parameters[key.replace("-", "_")].append(value)
    return parameters
