"""The health check, and metrics for Prometheus."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from cartgraph.graphstore.lists.list_reader import published
from cartgraph.web.access import OPEN
from cartgraph.web.routes import CurrentShop

router = APIRouter(tags=["monitoring"])


@dataclass(frozen=True)
class Health:
    """The answer of a healthy server, with the published model's name and version."""

    status: Literal["ok"]
    model: str
    version: str


@router.get("/health", openapi_extra=OPEN)
def health(shop: CurrentShop) -> Health:
    """200 when Neo4j answers and lists are published, and 503 otherwise. It needs no token."""
    publication = published(shop.store)
    return Health("ok", publication.model, publication.model_version)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, shop: CurrentShop) -> Response:
    """Requests, latency, the fallback share, the model's age and the latest event, in Prometheus's text format."""
    return PlainTextResponse(request.app.state.metrics.exposition(shop), media_type="text/plain; version=0.0.4")
