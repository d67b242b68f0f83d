"""Records clicks: the posted views that carry a recommendation id."""

from collections.abc import Iterable, Mapping
from typing import Any

from cartgraph.core.ids import GUEST_PREFIX, Key, key_of, stored_id, stored_ids
from cartgraph.core.signing import IdSigner
from cartgraph.core.times import milliseconds
from cartgraph.graphstore import attribution
from cartgraph.graphstore.attribution import Click
from cartgraph.shop.workspace import Workspace


def record_clicks(workspace: Workspace, recommendation_ids: IdSigner, events: Iterable[Mapping[str, Any]]) -> int:
    """Store a click for each of these events that is a view with a valid recommendation id.

    The events must be stored already. Returns how many views had an id that this shop did not issue.
    """
    key = key_of(workspace.home)
    views = [event for event in events if event["event"] == "view" and event.get("recommendation_id")]
    clicks = []
    for view in views:
        if placement := recommendation_ids.label_of(view["recommendation_id"]):
            [product] = stored_ids([view["product_id"]])
            clicks.append(Click(_customer_of(view, key), product, milliseconds(view["time"], "time"), placement))
    if clicks:
        attribution.add_clicks(workspace.store, clicks)
    return len(views) - len(clicks)


def _customer_of(view: Mapping[str, Any], key: Key) -> str:
    """Return the stored id of the view's customer, or else of its guest session. Aliases are not resolved."""
    if view.get("customer_id"):
        return stored_ids([view["customer_id"]], key)[0]
    return GUEST_PREFIX + stored_id(str(view["session_id"]), key, names=False)
