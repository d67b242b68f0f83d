"""The command line. A command's module is imported only when it is used, so `--help` is quick."""

import atexit
import errno
import gc
import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import click

from cartgraph.cli.common import home_option, show_notes
from cartgraph.cli.missing_library import explain_missing_library
from cartgraph.cli.output import printable
from cartgraph.core.errors import CartgraphError
from cartgraph.core.runtime import torchrun


@dataclass(frozen=True)
class Entry:
    """A command's line in `--help`, and where to import it from."""

    summary: str
    where: str = ""  # "module:attribute", when that is not "NAME:command"
    light: bool = False  # it can answer without pandas


COMMANDS = {
    "demo": Entry("Try it all on a simulated shop."),
    "load": Entry("Import events, products, customers, triples, aliases or rules."),
    "loads": Entry("List the load history.", "loads:loads", light=True),
    "unload": Entry("Take loads back, or delete old events.", "loads:unload"),
    "run": Entry("Train, check against baselines and publish: the nightly job."),
    "train": Entry("Fit a model and save it."),
    "evaluate": Entry("Backtest models side by side."),
    "publish": Entry("Write the latest model's lists to the graph."),
    "recommend": Entry("List products for customers, visitors or a cart.", light=True),
    "score": Entry("Score pairs of a customer and a product."),
    "similar": Entry("List alternatives to a product.", "related:similar", light=True),
    "together": Entry("List what is bought with a product.", "related:together", light=True),
    "page": Entry("Fill the placements of one page of the shop.", "page:page"),
    "rerank": Entry("Put given products in one shopper's order.", "page:rerank"),
    "explain": Entry("Show the paths in the graph behind a score."),
    "query": Entry("List, print or run the named Cypher queries.", light=True),
    "serve": Entry("Serve the graph browser and the HTTP API."),
    "status": Entry("Show counts, the published model and its backtest.", light=True),
    "rules": Entry("List the merchandising rules.", light=True),
    "placements": Entry("Show clicks and sales by placement."),
    "impact": Entry("Compare sales with those of the control group."),
    "forget": Entry("Erase customers, for good."),
    "export": Entry("Write the graph as a snapshot, triples or GraphML."),
    "db": Entry("Start, stop, back up or restore the database.", light=True),
}


def import_driver_alone() -> None:
    """Import neo4j without numpy, pandas and pyarrow, which it loads only to accept their types as parameters.

    They are most of its import time. `None` in `sys.modules` makes an import fail, and is gone again afterwards.
    """
    hidden = [name for name in ("numpy", "pandas", "pyarrow") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("neo4j")
    finally:
        for name in hidden:
            del sys.modules[name]


class LazyCommands(click.Group):
    """The top-level group, which imports a command on demand and prints our errors as one sentence."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import the named command's module and return the command, or None if there is no such command."""
        gc.set_threshold(20_000)  # imports and loads make millions of objects, and hardly a cycle
        atexit.register(_skip_final_collection)
        if not (entry := COMMANDS.get(cmd_name)):
            return None
        if entry.light:
            import_driver_alone()
        module, attribute = (entry.where or f"{cmd_name}:command").split(":")
        return getattr(import_module(f"{__name__}.{module}"), attribute)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the list of commands for `--help` from COMMANDS, without importing any of them."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, entry.summary) for name, entry in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command. Our errors, missing libraries and file errors are printed without a traceback."""
        try:
            return super().invoke(ctx)
        except CartgraphError as error:
            click.ClickException(printable(str(error))).show()
            ctx.exit(error.exit_code)
        except (ImportError, OSError) as error:
            if sentence := explain_missing_library(error):
                raise click.ClickException(printable(sentence)) from error
            # click ends quietly when a pipe's reader has left.
            if isinstance(error, ImportError) or error.errno in (None, errno.EPIPE):
                raise
            subject = f"Cannot use {error.filename}" if error.filename else "Cannot go on"
            raise click.ClickException(
                printable(f"{subject}: {error.strerror}; put that right and run the command again.")
            ) from error


def _skip_final_collection() -> None:
    """Skip the garbage collection at exit, which would spend a second on torch's objects for nothing."""
    # torch's optimisers import triton where it is installed, and it would report the uncollected objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@home_option
@click.option("--quiet", "-q", is_flag=True, help="Leave out progress and notes.")
@click.version_option(package_name="cartgraph")
def main(quiet: bool) -> None:
    """A recommender for online shops that lives in Neo4j."""
    show_notes(quiet or not torchrun.is_leader())
