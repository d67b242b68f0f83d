"""The `[database]` settings, for the Neo4j server that cartgraph manages. They take effect when it next starts."""

from pydantic import Field

from cartgraph.core.settings.section import Section


class DatabaseSettings(Section):
    """The managed server's memory, ports and Java. docs/operating.md describes each."""

    heap_mb: int | None = Field(default=None, ge=128)  # sized from the machine when unset
    page_cache_mb: int | None = Field(default=None, ge=8)  # likewise
    bolt_port: int | None = Field(default=None, ge=1, le=65535)  # a free one when unset
    http_port: int | None = Field(default=None, ge=1, le=65535)  # likewise
    maven_mirror: str | None = Field(default=None, pattern=r"^https?://")  # instead of Maven Central
    java_options: tuple[str, ...] = ()
    start_seconds: float = Field(default=300, gt=0)  # recovery after a crash counts towards it
