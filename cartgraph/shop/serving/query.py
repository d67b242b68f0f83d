"""Run the named Cypher queries."""

from typing import Any

from cartgraph.core.errors import InputError
from cartgraph.graphstore.connection.plain_values import read_plain
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.lists.query_library import named
from cartgraph.shop.identity.resolve import attribute_ids, by_spelling, customer_ids, plain, product_ids
from cartgraph.shop.serving.requests import as_list, where_values
from cartgraph.shop.workspace import Workspace


def run_query(workspace: Workspace, name: str, parameters: dict[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """Run a query of the library, and return its columns and rows as plain values."""
    chosen = named(name)
    values = {key: _stored_form(workspace, key, value) for key, value in chosen.values(parameters).items()}
    return read_plain(workspace.store, chosen.text, chosen.arguments(values))


def _stored_form(workspace: Workspace, key: str, value: Any) -> Any:
    """Resolve the ids and names in a parameter to those in the graph. A parameter's name says what it holds."""
    if value is None:
        return None
    if key == "customer":
        ids = customer_ids(workspace, [value])
    elif key in ("product", "cart"):
        ids = product_ids(workspace, as_list(value))
    elif key in ("category", "brand", "tag"):
        ids = attribute_ids(workspace, key.title(), as_list(value))
    elif key == "where":
        tags = [f"{column}:{one}" for column, values in where_values(value).items() for one in values]
        spellings = by_spelling(list_reader.names(workspace.store, "Tag"))
        ids = [id for tag in tags for id in spellings.get(plain(tag), [tag])]
    else:
        return value
    if isinstance(value, str) and len(ids) > 1:
        raise InputError(f"More than one {key} is called {value!r}; choose from {', '.join(map(repr, ids))}.")
    return ids[0] if isinstance(value, str) else ids
