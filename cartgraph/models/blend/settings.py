"""The settings of `blend`."""

from pydantic import Field

from cartgraph.core.settings.section import Section
from cartgraph.models.nacf.settings import NacfSettings


class BlendSettings(Section):
    nacf: NacfSettings = Field(default_factory=NacfSettings)
    windows: int = Field(2, ge=1, le=12)  # how many of the latest periods the ranker learns from
    window: float = Field(21, gt=0, le=3650)  # their length in days, at most
