"""The `[serve]` settings. docs/http.md describes them."""

from typing import Annotated

from pydantic import Field, IPvAnyNetwork

from cartgraph.core.settings.section import Section

Origin = Annotated[str, Field(pattern=r"^https?://[^/\s]+$")]


class ServeSettings(Section):
    """Where the HTTP server listens, who may call it, and how much load it accepts."""

    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)  # 0 takes a free one
    workers: int | None = Field(default=None, ge=1, le=256)  # processes; by default half the cores, up to four
    origins: tuple[Origin, ...] = ()  # other sites whose pages may call the API, such as "https://shop.example"
    # Reverse proxies whose X-Forwarded-For header names the client.
    proxies: tuple[IPvAnyNetwork, ...] = Field(default=("127.0.0.1", "::1"), validate_default=True)
    example_storefront: bool = True  # whether /storefront/ is served
    public_rate: float = Field(default=10, gt=0)  # requests a second with the public key, from one client address
    max_pending: int = Field(default=128, ge=1)  # unanswered requests to one endpoint of one worker; more get a 503
