"""The options that `recommend`, `similar` and `together` share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

FILE = click.Path(path_type=Path)

OPTIONS = [
    click.option("-n", "n", default=10, show_default=True, help="Rows in a list."),
    click.option("--category", multiple=True, help="Only this category, by path or name, and its subtree. Repeatable."),
    click.option("--brand", multiple=True, help="Only this brand. Repeatable."),
    click.option("--tag", multiple=True, help="Only products with this tag. Repeatable."),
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
    click.option("--live", is_flag=True, help="Work the list out now, even if a stored one would do."),
]


def list_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return reduce(lambda decorated, option: option(decorated), reversed(OPTIONS), command)
