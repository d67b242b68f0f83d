"""A recommender for online shops that lives in Neo4j. Start at `cartgraph.Shop`."""

from typing import TYPE_CHECKING, Any

from cartgraph.core.errors import CartgraphError

if TYPE_CHECKING:
    from cartgraph.shop.api import Shop

__all__ = ["CartgraphError", "Shop"]


def __getattr__(name: str) -> Any:
    # Shop brings pandas, which the command line's quick verbs do without.
    if name == "Shop":
        from cartgraph.shop.api import Shop

        return Shop
    raise AttributeError(f"module 'cartgraph' has no attribute {name!r}")
