"""The endpoints behind the graph browser."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from cartgraph.graphstore.exploring.subgraph import Edge, Subgraph, Vertex
from cartgraph.graphstore.exploring.traversal import relation_types
from cartgraph.graphstore.load_history import read_loads
from cartgraph.shop.administration.status import Status
from cartgraph.shop.exploring.graphml import graphml
from cartgraph.shop.exploring.neighbourhood import read_neighbourhood
from cartgraph.web.browser.catalogue import (
    CataloguePage,
    ProductDetails,
    ProductLookup,
    look_up_products,
    read_catalogue,
    read_product,
)
from cartgraph.web.browser.history import History, read_history
from cartgraph.web.browser.nacf_sample import Sample, SampleViewer
from cartgraph.web.browser.search import search as search_nodes
from cartgraph.web.browser.shop_info import ShopInfo, read_shop_info
from cartgraph.web.routes import CurrentShop, Id, Parameters

MAX_NODES = 400  # more are slow to lay out, and cannot be read
GRAPHML = "application/graphml+xml"

router = APIRouter(tags=["graph"])

Kind = Literal["Customer", "Product", "Category", "Brand", "Tag", "PriceRange", "Segment", "Entity"]


class NeighbourhoodParameters(Parameters):
    """The nodes to start from, and how far to follow their edges."""

    kind: Kind
    id: list[Id] = Field(min_length=1, max_length=100)
    hops: int = Field(default=2, ge=0, le=4)
    neighbours: int = Field(default=8, ge=1, le=200, description="K, the most edges from one node")
    relation: list[Id] | None = Field(default=None, description="The types to follow; by default all")


class SampleParameters(Parameters):
    """The node to sample around, and the random seed."""

    kind: Kind
    id: Id
    seed: int = Field(default=0, ge=0, lt=2**31)


class SearchParameters(Parameters):
    """The text to search for, and how many results to give."""

    q: str = Field(default="", max_length=300, description="Words of a name, or the start of a customer's id")
    n: int = Field(default=6, ge=1, le=50, description="The most of each kind")


class PageParameters(Parameters):
    """A text filter on products, and which page of the matches to give."""

    q: str = Field(default="", max_length=300, description="Only products whose name or id has these words")
    offset: int = Field(default=0, ge=0, lt=2**30, description="The products to skip")
    n: int = Field(default=100, ge=1, le=1000, description="The most products")


class HistoryParameters(PageParameters):
    """A customer, and which page of their history to give."""

    customer: Id


class CatalogueParameters(PageParameters):
    """A category, brand, tag or price range, and which page of its products to give."""

    kind: Literal["Category", "Brand", "Tag", "PriceRange"] = "Category"
    id: Id | None = Field(default=None, description="By default, the whole catalogue")


class ProductParameters(Parameters):
    """One product, by its id or an alias."""

    product: Id


class LookupParameters(Parameters):
    """The ids, aliases or SKUs to resolve to products."""

    product: list[str] = Field(default=[], max_length=1000)


class LoadsParameters(Parameters):
    """How many of the newest loads to give."""

    n: int = Field(default=100, ge=1, le=10_000)


@dataclass(frozen=True)
class LoadRow:
    """One load in the load history, as `cartgraph loads` lists it."""

    id: int
    time: datetime
    kind: str
    source: str
    rows: int
    status: str


class GraphmlBody(Parameters):
    """The nodes and edges to convert to GraphML."""

    nodes: list[Vertex]
    edges: list[Edge]


async def _sample_viewer(request: Request, shop: CurrentShop) -> SampleViewer:
    """Return the application's one `SampleViewer`. This runs on the event loop, so two requests cannot make two."""
    state = request.app.state
    if not hasattr(state, "sample_viewer"):
        state.sample_viewer = SampleViewer(shop)
    return state.sample_viewer


@router.get("/status")
def shop_status(shop: CurrentShop) -> Status:
    """The shop's counts of customers, products and events, and the published model with its age and its backtest."""
    return shop.status()


@router.get("/shop")
def shop_info(shop: CurrentShop) -> ShopInfo:
    """Whether the shop has products, events and lists, and its time zone."""
    return read_shop_info(shop)


@router.get("/loads")
def loads(shop: CurrentShop, query: Annotated[LoadsParameters, Query()]) -> list[LoadRow]:
    """The load history, newest first."""
    return [
        LoadRow(load.id, load.time, load.kind, load.source, load.rows, load.status)
        for load in read_loads(shop.store, query.n)
    ]


@router.get("/relations")
def relations(shop: CurrentShop) -> list[str]:
    """The relationship types in use."""
    return relation_types(shop.store)


@router.get("/search")
def search(shop: CurrentShop, query: Annotated[SearchParameters, Query()]) -> list[Vertex]:
    """Search customers, products, categories, brands and tags. With no text, it suggests nodes to start from."""
    return search_nodes(shop, query.q, query.n)


@router.get("/history")
def history(shop: CurrentShop, query: Annotated[HistoryParameters, Query()]) -> History:
    """What a customer viewed, carted, bought and returned, the newest first."""
    return read_history(shop, query.customer, query.q, query.offset, query.n)


@router.get("/catalogue")
def catalogue(shop: CurrentShop, query: Annotated[CatalogueParameters, Query()]) -> CataloguePage:
    """A page of the products of a category, brand, tag or price range, or of the whole shop."""
    return read_catalogue(shop, query.kind, query.id, query.q, query.offset, query.n)


@router.get("/catalogue/product")
def product_details(shop: CurrentShop, query: Annotated[ProductParameters, Query()]) -> ProductDetails:
    """One product, with its categories, brands, tags and rules."""
    return read_product(shop, query.product)


@router.get("/catalogue/lookup")
def product_lookup(shop: CurrentShop, query: Annotated[LookupParameters, Query()]) -> ProductLookup:
    """The products that some ids stand for, and the ids that are unknown."""
    return look_up_products(shop, query.product)


@router.get("/neighbourhood")
def neighbourhood(shop: CurrentShop, query: Annotated[NeighbourhoodParameters, Query()]) -> Subgraph:
    """The graph around some nodes. `sampled` names those that have more edges than it holds."""
    return read_neighbourhood(
        shop,
        query.id,
        query.kind,
        hops=query.hops,
        neighbours=query.neighbours,
        relations=query.relation,
        most=MAX_NODES,
    )


@router.get("/sample")
def nacf_sample(
    viewer: Annotated[SampleViewer, Depends(_sample_viewer)], query: Annotated[SampleParameters, Query()]
) -> Sample:
    """The sample that NACF draws around a node in training."""
    return viewer.sample(query.id, query.kind, query.seed, MAX_NODES)


@router.post("/graphml", response_class=Response, responses={200: {"content": {GRAPHML: {}}}})
def as_graphml(body: GraphmlBody) -> Response:
    """The nodes and edges that you send, as GraphML."""
    return Response("".join(graphml(body.nodes, body.edges)), media_type=GRAPHML)
