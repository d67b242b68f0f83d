"""What the graph browser draws."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field

from cartgraph.graphstore.exploring.subgraph import Edge, Subgraph, Vertex
from cartgraph.graphstore.exploring.traversal import relation_types
from cartgraph.shop.administration.status import Status
from cartgraph.shop.exploring.graphml import graphml
from cartgraph.shop.exploring.neighbourhood import read_neighbourhood
from cartgraph.web.browser import search as browse
from cartgraph.web.browser.nacf_sample import Sample, SampleViewer
from cartgraph.web.routes import CurrentShop, Id, Parameters

MAX_NODES = 400  # more are slow to lay out, and cannot be read
GRAPHML = "application/graphml+xml"

router = APIRouter(tags=["graph"])

Kind = Literal["Customer", "Product", "Category", "Brand", "Tag", "PriceRange", "Segment", "Entity"]


class NeighbourhoodParameters(Parameters):
    kind: Kind
    id: list[Id] = Field(min_length=1, max_length=100)
    hops: int = Field(default=2, ge=0, le=4)
    neighbours: int = Field(default=8, ge=1, le=200, description="K, the most edges from one node")
    relation: list[Id] | None = Field(default=None, description="The types to follow; by default all")


class SampleParameters(Parameters):
    kind: Kind
    id: Id
    seed: int = Field(default=0, ge=0, lt=2**31)


class SearchParameters(Parameters):
    q: str = Field(default="", max_length=300, description="Words of a name, or the start of a customer's id")
    n: int = Field(default=6, ge=1, le=50, description="The most of each kind")


class HistoryParameters(Parameters):
    customer: Id
    n: int = Field(default=100, ge=1, le=1000)


class Drawing(Parameters):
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
    """Counts, and the published model with its age and its backtest."""
    return shop.status()


@router.get("/relations")
def relations(shop: CurrentShop) -> list[str]:
    """The relationship types in use."""
    return relation_types(shop.store)


@router.get("/search")
def search(shop: CurrentShop, parameters: Annotated[SearchParameters, Query()]) -> list[Vertex]:
    """Customers, products, categories, brands and tags. With no text, some good places to start."""
    return browse.search(shop, parameters.q, parameters.n)


@router.get("/history")
def history(shop: CurrentShop, parameters: Annotated[HistoryParameters, Query()]) -> browse.History:
    """What a customer viewed, carted, bought and returned, the newest first."""
    return browse.history(shop, parameters.customer, parameters.n)


@router.get("/neighbourhood")
def neighbourhood(shop: CurrentShop, parameters: Annotated[NeighbourhoodParameters, Query()]) -> Subgraph:
    """The graph around some nodes. `sampled` names those that have more edges than it holds."""
    return read_neighbourhood(
        shop,
        parameters.id,
        parameters.kind,
        hops=parameters.hops,
        neighbours=parameters.neighbours,
        relations=parameters.relation,
        most=MAX_NODES,
    )


@router.get("/sample")
def nacf_sample(
    viewer: Annotated[SampleViewer, Depends(_sample_viewer)], parameters: Annotated[SampleParameters, Query()]
) -> Sample:
    """The sample that NACF draws around a node in training."""
    return viewer.sample(parameters.id, parameters.kind, parameters.seed, MAX_NODES)


@router.post("/graphml", response_class=Response, responses={200: {"content": {GRAPHML: {}}}})
def as_graphml(drawing: Drawing) -> Response:
    """The nodes and edges that you send, as GraphML."""
    return Response("".join(graphml(drawing.nodes, drawing.edges)), media_type=GRAPHML)
