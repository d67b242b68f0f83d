"""The shop's state, which the graph keeps as the properties of its one `Cartgraph` node."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store


@dataclass(frozen=True)
class ShopState:
    """What is published, and the settings that the graph was written with. A new shop has the defaults."""

    now: int = 0  # the server's clock, in seconds since 1970
    model: str = ""  # the name of the published model
    model_version: str = ""
    published: int = 0  # when, in seconds since 1970
    history: Sequence[str] = ()  # the model versions that a rollback can return to, oldest first
    publishing: bool = False  # a publish is under way, or was interrupted
    restoring: bool = False  # likewise for a restore
    holdout: float = 0  # the share of customers in the control group now
    holdout_share: float = 0  # the latest share that was not 0, which `impact` compares by
    holdout_since: int = 0  # when that share was set, in milliseconds since 1970
    product_url: str | None = None  # the template that the products' URLs were made from
    catalogue_version: str | None = None  # changes whenever an id may come to mean another listed product
    unloads: int = 0  # how many times loads were taken back, or events deleted, on request
    expired_events: int = 0  # how many unrefunded events `keep_days` has deleted in all
    expired_at: int | None = None  # the shop's latest event time when it last did, in milliseconds since 1970
    simulated: str | None = None  # the parameters of the demo's simulated shop


def read_state(store: Store) -> ShopState:
    """Read the shop's state. `schema.mark` changes it."""
    records = store.read(query("status/shop"))
    stored = records[0]["shop"] if records else {}
    return ShopState(**{one.name: stored[one.name] for one in fields(ShopState) if stored.get(one.name) is not None})
