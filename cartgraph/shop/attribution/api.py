"""The methods of `Shop` for the attribution workflow. Each imports its implementation when it is called."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from cartgraph.shop.attribution.showings import ShowingCounter


class AttributionApi(Workspace):
    """Showings, clicks and sales by placement. See docs/storefront.md.

    A placement is a named slot for recommendations on a page, and a showing (an impression) is one list served for it.
    """

    @cached_property
    def showings(self) -> ShowingCounter:
        """The counter that records each list that `page` serves, and issues that list's recommendation id."""
        from cartgraph.shop.attribution.showings import ShowingCounter

        return ShowingCounter(self)

    def record_clicks(self, events: Iterable[Mapping[str, Any]]) -> int:
        """Record a click for each of these events that is a view with a `recommendation_id`.

        The events must be stored already. Returns how many views had an id that this shop did not issue, and so do not
        count.
        """
        from cartgraph.shop.attribution.clicks import record_clicks

        return record_clicks(self, self.showings.recommendation_ids, events)

    def placements(self, since: str | date | None = None, until: str | date | None = None) -> pd.DataFrame:
        """Return each placement's `shown`, `clicks`, `orders` and `revenue`, highest revenue first.

        A purchase is credited to the buyer's last click on that product in the seven days before, net of refunds.
        The period runs from `since` up to `until`, which are ISO dates or times; by default it is all time.
        """
        from cartgraph.shop.attribution.report import placement_report

        self.showings.flush()
        return placement_report(self, since, until)

    def close(self) -> None:
        """Write the showings that are still in memory, and close the connection."""
        if "showings" in vars(self):
            self.showings.flush(retry=False)  # a retry would open the connection again
        super().close()
