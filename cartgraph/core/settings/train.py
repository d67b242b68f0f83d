"""The `[train]` settings. docs/scale.md describes them."""

from pydantic import Field

from cartgraph.core.settings.section import Section


class TrainSettings(Section):
    events: int | None = Field(None, ge=1)  # the most that a model learns from
