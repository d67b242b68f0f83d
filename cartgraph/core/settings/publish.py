"""The `[publish]` settings. docs/lists.md describes them."""

from pydantic import Field

from cartgraph.core.settings.section import Section


class PublishSettings(Section):
    """What `publish` writes. Live lists follow the same filters and caps."""

    list_length: int = Field(20, ge=1, le=1000)
    product_list_length: int = Field(12, ge=1, le=100)
    not_bought: bool = False
    new_only: bool = False
    per_category: int | None = Field(None, ge=1)
    max_repeats: int | None = Field(None, ge=0)
    max_similar: int | None = Field(None, ge=1)
    one_click_lists: int = Field(1000, ge=0)  # stored lists for visitors who viewed only one product
    browser_lists: int = Field(50_000, ge=0)  # stored lists for those who viewed several and did no more
    holdout: float = Field(0, ge=0, lt=1)  # the share of customers in the control group
    models_kept: int = Field(3, ge=2)
    pause: float = Field(0.5, ge=0, le=600)  # seconds
