"""The `[load]` settings."""

from typing import Literal
from urllib.parse import quote

from pydantic import Field

from cartgraph.core.settings.section import Section


class LoadSettings(Section):
    """How files are read and stored. docs/data.md describes each setting."""

    # Product ids that overrule the rules for finding fees, postage and gift cards.
    fees: tuple[str, ...] = ()
    not_fees: tuple[str, ...] = ()
    # The prices at which one range ends and the next begins. By default there are six ranges to a factor of ten.
    price_ranges: tuple[float, ...] = ()
    # The page of a product whose catalogue gives no URL, such as "https://shop.example/p/{product_id}".
    product_url: str | None = Field(default=None, pattern=r"^(https?://|/)\S*\{product_id\}\S*$")
    # Catalogue columns, such as colour or market, whose values are kept as tags like `colour:red`.
    keep_columns: tuple[str, ...] = ()
    # The zone of times that name none.
    timezone: str = "UTC"
    # Web logs: the addresses of each event, such as `view = ["/p/{product}"]`, and the pause that ends a visit.
    urls: dict[Literal["view", "cart", "purchase"], tuple[str, ...]] = Field(default_factory=dict)
    visit_minutes: float = Field(default=30, gt=0)
    # A first log of at least this many events goes through Neo4j's offline importer, which restarts a managed server.
    offline_from: int = Field(default=800_000, ge=1)
    # Each `run` deletes the events that are older than this, counted from the shop's latest events.
    keep_days: int | None = Field(default=None, ge=1, le=36_500)
    # Rows beyond this much memory wait on disk.
    memory_mb: int = Field(default=512, ge=256)

    def url_of(self, product: str) -> str | None:
        """Return a product's page address from the `product_url` template, or None if that is not set."""
        return self.product_url and self.product_url.replace("{product_id}", quote(product, safe=""))
