"""`cartgraph train`: fits a model and saves it."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.output import show_record
from cartgraph.core.runtime import torchrun
from cartgraph.models.registry import DEFAULT_MODEL, MODELS
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.workspace import Workspace

SHOWN = ("version", "model", "trained", "events", "seconds", "sampler", "device")
OPTIONS = [
    click.option("--model", metavar="NAME", help=f"One of {', '.join(MODELS)}.  [default: {DEFAULT_MODEL}]"),
    click.option("--sampler", type=click.Choice(["cypher", "memory"]), help="Where NACF draws.  [default: cypher]"),
    click.option("--hops", type=int, help="How far NACF looks from a customer."),
    click.option("--neighbours", type=int, help="K: the most neighbours that NACF draws for a node."),
    click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True),
    click.option("--seed", type=int, default=0, show_default=True),
    click.option("--snapshot", type=click.Path(path_type=Path), help="Learn from this folder of `export snapshot`."),
]


def training_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `train` and `run` share to a command."""
    return reduce(lambda decorated, option: option(decorated), reversed(OPTIONS), command)


@click.command()
@training_options
@format_option
@with_shop
def command(workspace: Workspace, model: str | None, format: str, **options: Any) -> None:
    """Fit a model and save it, for `publish` and `score`."""
    from cartgraph.shop.training.train import train

    trained = train(workspace, model or DEFAULT_MODEL, **options)
    if torchrun.is_leader():
        record = {name: getattr(trained, name) for name in SHOWN}
        show_record(record | {"folder": str(ModelStore(workspace.home).folder / trained.version)}, format)
