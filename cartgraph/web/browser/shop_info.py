"""The few facts about the shop that every view needs, which are quick to read in a shop of any size."""

from dataclasses import dataclass

from cartgraph.core.times import iso
from cartgraph.cypher import query
from cartgraph.graphstore.shop_state import read_state
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class ShopInfo:
    """How far the shop has been set up, and how to show its times."""

    has_products: bool
    has_events: bool
    published: str | None  # when the lists were published, in ISO 8601
    simulated: bool
    timezone: str  # the `timezone` setting under [load]


def read_shop_info(workspace: Workspace) -> ShopInfo:
    """Read whether the shop has products, events and published lists, without counting them."""
    state = read_state(workspace.store)
    [contents] = workspace.store.read(query("browse/contents"))
    return ShopInfo(
        **contents.data(),
        published=iso(1000 * state.published) if state.model_version else None,
        simulated=state.simulated is not None,
        timezone=workspace.settings.load.timezone,
    )
