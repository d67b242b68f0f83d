"""`cartgraph similar` and `cartgraph together`."""

from typing import Any

import click

from cartgraph.cli.common import format_option, with_shop
from cartgraph.cli.list_options import list_options
from cartgraph.cli.output import show
from cartgraph.shop.workspace import Workspace


def _command(kind: str, help: str) -> click.Command:
    @click.command(kind, help=help)
    @click.argument("product")
    @list_options
    @format_option
    @with_shop
    def command(workspace: Workspace, product: str, format: str, **options: Any) -> None:
        from cartgraph.graphstore.lists.list_reader import ListRow
        from cartgraph.shop.serving.related import related
        from cartgraph.shop.serving.requests import build_request

        show(ListRow._fields, related(workspace, kind, product, build_request(workspace, **options)), format)

    return command


similar = _command("similar", "List alternatives to a product.")
together = _command("together", "List what is bought with a product.")
