"""The `[train]` settings. docs/scale.md describes them."""

from pydantic import Field

from cartgraph.core.settings.section import Section


class TrainSettings(Section):
    """Limits on training."""

    events: int | None = Field(None, ge=1)  # the most events that a model learns from
