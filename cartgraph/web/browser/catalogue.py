"""The catalogue as the browser shows it: pages of products, and the details of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cartgraph.core.ids import stored_ids
from cartgraph.core.vocabulary import LABELS, RULE_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.exploring.subgraph import Vertex
from cartgraph.graphstore.exploring.text_search import words_pattern
from cartgraph.graphstore.exploring.traversal import read_vertices
from cartgraph.shop.exploring.neighbourhood import node_keys
from cartgraph.shop.identity.resolve import known_products, product_ids
from cartgraph.shop.ingest.rules import COLUMNS, rule_rows
from cartgraph.shop.workspace import Workspace

MAX_FACETS = 60  # of each kind; the search box finds the rest


@dataclass(frozen=True)
class CataloguePage:
    """One page of products, in the order of their names."""

    products: list[Vertex]
    total: int  # on all pages
    facets: list[Vertex]  # a category's subcategories, or the whole catalogue's top categories and brands


@dataclass(frozen=True)
class ProductDetails:
    """What the catalogue and the merchandising rules say of one product."""

    product: Vertex
    fee: bool  # postage, a fee or a gift card, which is never recommended
    attributes: list[Vertex]  # its categories, brands and tags
    rules: list[dict[str, Any]]  # those that apply to it, in force or not, as GET /api/rules gives them


@dataclass(frozen=True)
class ProductLookup:
    """The products that some ids stand for, each once, and the ids that stand for none."""

    products: list[Vertex]
    unknown: list[str]


def read_catalogue(workspace: Workspace, label: str, id: str | None, text: str, offset: int, n: int) -> CataloguePage:
    """Read a page of `n` products whose names match `text`, after skipping `offset`.

    `label` is "Category", "Brand", "Tag" or "PriceRange", and `id` names the one whose products are listed. With no
    `id`, the page is of the whole catalogue.
    """
    store = workspace.store
    if id is not None:
        id = node_keys(workspace, [id], label)[0].partition(":")[2]
    cypher = query("browse/catalogue", Label=label)
    [page] = store.read(cypher, id=id, pattern=words_pattern(text), offset=offset, n=n)
    has_facets = id is None or label == "Category"
    facets = store.read(query("browse/facets"), category=id, n=MAX_FACETS) if has_facets else []
    return CataloguePage(
        _product_vertices(workspace, page["ids"]), page["total"], read_vertices(store, (k for (k,) in facets))
    )


def read_product(workspace: Workspace, product: str) -> ProductDetails:
    """Read a product's details by its id or an alias. An unknown id raises an error that suggests similar ones."""
    store, [id] = workspace.store, product_ids(workspace, [product])
    [record] = store.read(query("browse/product", RULES=RULE_TYPES), product=id, labels=LABELS)
    rules = [dict(zip(COLUMNS, row, strict=True)) for row in rule_rows(workspace, record["rules"])]
    return ProductDetails(
        _product_vertices(workspace, [id])[0], record["fee"], read_vertices(store, record["attributes"]), rules
    )


def look_up_products(workspace: Workspace, typed: Sequence[str]) -> ProductLookup:
    """Resolve ids, aliases and SKUs to products, in the given order."""
    ids = list(dict.fromkeys(stored_ids(typed)))
    known = known_products(workspace, ids)
    products = _product_vertices(workspace, [known[id] for id in ids if id in known])
    return ProductLookup(products, [id for id in ids if id not in known])


def _product_vertices(workspace: Workspace, ids: Sequence[str]) -> list[Vertex]:
    """Read the products with these ids as vertices, without repeats."""
    return read_vertices(workspace.store, dict.fromkeys(f"Product:{id}" for id in ids))
