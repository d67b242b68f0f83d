"""The health check."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from cartgraph.graphstore.lists.list_reader import published
from cartgraph.web.routes import CurrentShop

router = APIRouter(tags=["health"])


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]
    model: str
    version: str


@router.get("/health")
def health(shop: CurrentShop) -> Health:
    """200 when Neo4j answers and lists are published, and 503 otherwise. It needs no token."""
    publication = published(shop.store).publication
    return Health("ok", publication.model, publication.model_version)
