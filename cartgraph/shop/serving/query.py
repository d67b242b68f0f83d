"""Run the named Cypher queries."""

from typing import TYPE_CHECKING, Any

from cartgraph.core.errors import InputError
from cartgraph.graphstore.connection.plain_values import read_plain
from cartgraph.graphstore.lists.query_library import named
from cartgraph.shop.identity.resolve import attribute_ids, customer_ids, product_ids
from cartgraph.shop.serving.requests import as_list
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def query(workspace: Workspace, name: str, /, **parameters: Any) -> "pd.DataFrame":
    """Run a query of docs/cypher.md by name, such as `query("best_sellers", category="Kitchen", n=5)`."""
    import pandas as pd

    columns, rows = query_rows(workspace, name, parameters)
    return pd.DataFrame(rows, columns=columns)


def query_rows(workspace: Workspace, name: str, parameters: dict[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """A named query's columns and rows, as plain values."""
    chosen = named(name)
    values = {key: _stored(workspace, key, value) for key, value in chosen.values(parameters).items()}
    return read_plain(workspace.store, chosen.text, chosen.arguments(values))


def _stored(workspace: Workspace, key: str, value: Any) -> Any:
    """Ids and names as the graph holds them. A parameter's name says what it holds."""
    if value is None:
        return None
    if key == "customer":
        ids = customer_ids(workspace, [value])
    elif key in ("product", "cart"):
        ids = product_ids(workspace, as_list(value))
    elif key in ("category", "brand", "tag"):
        ids = attribute_ids(workspace, key.title(), as_list(value))
    else:
        return value
    if isinstance(value, str) and len(ids) > 1:
        raise InputError(f"More than one {key} is called {value!r}; choose from {', '.join(map(repr, ids))}.")
    return ids[0] if isinstance(value, str) else ids
