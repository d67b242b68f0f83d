"""The `[serve]` settings. docs/http.md describes them."""

from typing import Annotated

from pydantic import Field

from cartgraph.core.settings.section import Section

Origin = Annotated[str, Field(pattern=r"^https?://[^/\s]+$")]


class ServeSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=0, le=65535)  # 0 takes a free one
    origins: tuple[Origin, ...] = ()  # other sites whose pages may call the API, such as "https://shop.example"
