"""The settings of `blend`."""

from pydantic import Field

from cartgraph.core.settings.section import Section
from cartgraph.models.nacf.settings import NacfSettings


class BlendSettings(Section):
    """The settings of the default two-stage model, which reranks the candidates of NACF and other generators.

    The reranker learns from the log's last `windows` time windows, each at most `window` days long. If `windows` is
    None, their number follows from the log's size.
    """

    nacf: NacfSettings = Field(default_factory=NacfSettings)
    windows: int | None = Field(None, ge=1, le=12)  # by default 2: more in a small shop, and 1 in a very large one
    window: float = Field(21, gt=0, le=3650)  # their length in days, at most
