"""`cartgraph export`: writes the graph as a snapshot, as triples or as GraphML."""

from pathlib import Path

import click

from cartgraph.cli.common import with_shop
from cartgraph.core.runtime.progress import log
from cartgraph.shop.api import Shop


@click.group()
def command() -> None:
    """Write the graph out for other machines and tools."""


@command.command()
@click.argument("path", type=click.Path(file_okay=False, path_type=Path))
@with_shop
def snapshot(shop: Shop, path: Path) -> None:
    """Save the graph in the folder PATH, for `train --snapshot` on a machine with no Neo4j."""
    log.info("Saved a snapshot of %s events in %s", f"{shop.export_snapshot(path):,}", path)


@command.command()
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@with_shop
def triples(shop: Shop, path: Path) -> None:
    """Write every fact and event as a subject-predicate-object row of the CSV file PATH, which may end in .gz."""
    log.info("Wrote %s triples to %s", f"{shop.export_triples(path):,}", path)


@command.command()
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@with_shop
def graphml(shop: Shop, path: Path) -> None:
    """Write the facts and the published lists to PATH, for networkx and Gephi. It may end in .gz."""
    log.info("Wrote a graph of %s edges to %s", f"{shop.export_graphml(path):,}", path)
