"""The methods of `Shop` for the administration workflow. Each imports its implementation when it is called."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    from cartgraph.shop.administration.backup import Backup
    from cartgraph.shop.administration.db import ServerStatus
    from cartgraph.shop.administration.forget import Forgotten
    from cartgraph.shop.administration.impact import Impact
    from cartgraph.shop.administration.restore import RestoreResult
    from cartgraph.shop.administration.status import Status


class DemoOptions(TypedDict, total=False):
    """The options of `Shop.demo`."""

    events: int  # the size of the simulated shop
    seed: int  # another seed gives another shop
    shape: str  # boutique, grocer or marketplace
    # The rest are passed to `run`.
    model: str
    full: bool
    force: bool
    sampler: str | None
    hops: int | None
    neighbours: int | None
    device: str


class AdministrationApi(Workspace):
    """Status, erasure, the A/B comparison, backups, the managed server and the demo. See docs/operating.md."""

    @classmethod
    def demo(cls, home: str | os.PathLike[str] | None = None, **options: Unpack[DemoOptions]) -> Self:
        """Simulate a shop, load it, train and publish, and return it open. This is `cartgraph demo`.

        It has a managed database of its own, in `./.cartgraph-demo` unless `home` names another folder.
        """
        from cartgraph.shop.administration.demo import demo

        return cls(demo(home, **options).home, managed=True)

    def status(self) -> Status:
        """Return the graph's counts, the published model with its age and backtest, and any running job."""
        from cartgraph.shop.administration.status import status

        return status(self)

    def forget(self, customers: str | int | Iterable[str | int]) -> Forgotten:
        """Erase one customer or several, under all their aliases, from the graph and the home's files.

        No later load brings them back, and it cannot be undone.
        """
        from cartgraph.shop.administration.forget import forget

        return forget(self, customers)

    def impact(self, since: str | date, until: str | date | None = None) -> Impact:
        """Compare the sales of customers who got recommendations with those of the control group.

        The period runs from `since` up to `until`, which are ISO dates or times. Refunds are subtracted.
        """
        from cartgraph.shop.administration.impact import impact

        return impact(self, since, until)

    def backup(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Backup:
        """Write the graph, the models, the id key and the settings to one zip file that only its owner can read."""
        from cartgraph.shop.administration.backup import backup

        return backup(self, path, overwrite=overwrite)

    def restore(self, path: str | os.PathLike[str], *, replace: bool = False) -> RestoreResult:
        """Bring back a backup's graph, models and id key. An existing shop is deleted only with `replace`.

        That shop's forgotten customers stay forgotten, and the result says how many of its events were discarded.
        """
        from cartgraph.shop.administration.restore import restore

        return restore(self, path, replace=replace)

    def db_start(self) -> ServerStatus:
        """Start the home's managed Neo4j, unless it is running. It runs until `db_stop`."""
        from cartgraph.shop.administration.db import db_start

        return db_start(self)

    def db_stop(self) -> bool:
        """Stop the home's managed Neo4j, and return whether it was running."""
        from cartgraph.shop.administration.db import db_stop

        return db_stop(self)

    def db_status(self) -> ServerStatus:
        """Return whether the home's managed Neo4j is running, and where. This does not start it."""
        from cartgraph.shop.administration.db import db_status

        return db_status(self)

    def db_env(self) -> dict[str, str]:
        """Start the home's managed Neo4j, and return the `NEO4J_…` variables for it, password included."""
        from cartgraph.shop.administration.db import db_env

        return db_env(self)
