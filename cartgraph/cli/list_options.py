"""The options that the list commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

FILE = click.Path(path_type=Path)

FILTERS_AND_CAPS = [
    click.option("--category", multiple=True, help="Only this category, by path or name, and its subtree. Repeatable."),
    click.option("--brand", multiple=True, help="Only this brand. Repeatable."),
    click.option("--tag", multiple=True, help="Only products with this tag. Repeatable."),
    click.option("--where", multiple=True, metavar="COLUMN=VALUE", help="Only this value of a column. Repeatable."),
    click.option("--min-price", type=float, help="The lowest price."),
    click.option("--max-price", type=float, help="The highest price."),
    click.option("--only", type=FILE, help="Only this file's products, or its customer-product pairs."),
    click.option(
        "--exclude",
        type=FILE,
        multiple=True,
        help="Not this file's products, its pairs, or what its --wide rows sent. Repeatable.",
    ),
    click.option("--per-category", type=int, help="At most this many rows from one category."),
    click.option("--max-repeats", type=int, help="At most this many rows that the person has already bought."),
    click.option("--max-similar", type=int, help="At most this many rows that are near-duplicates of each other."),
]
LENGTH = click.option("-n", "n", type=int, help="Rows in a list.  [default: 10]")
LIVE = click.option("--live", is_flag=True, help="Work the list out now, even if a stored one would do.")
NOT_BOUGHT = click.option("--not-bought", is_flag=True, help="Leave out what the person has bought.")
NEW_ONLY = click.option("--new-only", is_flag=True, help="Leave out what they have bought, carted or viewed.")


def list_options(*more: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Return a decorator that adds `-n`, the filters, the caps and `more` options to a command."""
    options = [LENGTH, *FILTERS_AND_CAPS, *more][::-1]
    return lambda command: reduce(lambda decorated, option: option(decorated), options, command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that the user gave, so that the others keep their defaults or a placement's values."""
    return {name: value for name, value in options.items() if value is not None and value is not False and value != ()}
