"""The serving state of one `Shop`: the open model, and caches that are checked against Neo4j for every request.

There are three caches, from the shortest-lived to the longest:

- A `Snapshot` holds customers' states, until anything at all is written.
- Its `CatalogueCache` holds products, rules and stored lists, until one of those changes.
- The published edges and the model's rankings are kept until the next publish. A ranking is keyed by the customer's
  state and the candidate pool, so a customer is scored again only when one of those has changed.
"""

import threading
import time
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from cartgraph.core.errors import ModelError
from cartgraph.core.ids import key_of, stored_ids
from cartgraph.core.vocabulary import PURCHASE, VIEW
from cartgraph.graphstore import graph_counts
from cartgraph.graphstore.connection.store import pages
from cartgraph.graphstore.lists import changes, list_reader
from cartgraph.graphstore.lists.list_reader import CustomerState, Publication
from cartgraph.shop.published_model import PublishedModel
from cartgraph.shop.serving.batching import Batcher, CachedLoader, SharedCache, run_blocking
from cartgraph.shop.serving.catalogue import CatalogueCache, Pool
from cartgraph.shop.serving.jobs import Job, Ranked, Shopper, size_of
from cartgraph.shop.serving.published_lists import EDGES, ListOwner, published_lists
from cartgraph.shop.workspace import Workspace

CUSTOMERS_KEPT, CANDIDATES_KEPT, ACTIVITY_ROWS_KEPT = 50_000, 700_000, 200_000
# A request for more customers than this is a bulk export, so their histories' fingerprints are not read.
MAX_FINGERPRINTS = 200
# Stock that is set with Cypher, and not by a load, is found by reading the unavailable products after every write.
# When there are more than this many, they are read at most once in so many seconds.
FEW_UNAVAILABLE, STOCK_SECONDS = 2000, 10
# A server reads the lists of all products, or of all customers, when it starts, unless there are more than this.
MAX_PRELOADED = 10_000
SCORING_LINGER = 0.005  # seconds. A call to the model costs much the same for one shopper as for several
NOBODY = CustomerState("")


class Activity(NamedTuple):
    """The products that a shopper has bought, viewed or carted."""

    bought: tuple[str, ...]  # the most often bought first
    viewed: tuple[str, ...]  # the latest first
    seen: frozenset[str]  # viewed, carted or bought

    @classmethod
    def of(cls, rows: Sequence[Sequence]) -> "Activity":
        """Summarise rows of a product, a kind of event and a count, which come the latest first."""
        purchases = sorted((row for row in rows if row[1] == PURCHASE), key=lambda row: -row[2])
        bought = dict.fromkeys(product for product, _, _ in purchases)
        viewed = dict.fromkeys(product for product, kind, _ in rows if kind == VIEW)
        return cls(tuple(bought), tuple(viewed), frozenset(product for product, _, _ in rows))


class RankingCache:
    """A cache of ranking results for one published model, which scores concurrent misses in one batch."""

    def __init__(self, workspace: Workspace, publication: Publication) -> None:
        self._workspace, self.published = workspace, PublishedModel(workspace.home, publication)
        self._results = SharedCache[tuple[Job, object], tuple[Job, Ranked]](
            CANDIDATES_KEPT, lambda done: size_of(*done)
        )
        self._batcher = Batcher(self._run, SCORING_LINGER)

    async def rank(self, jobs: Sequence[tuple[Job, Pool]]) -> list[Ranked]:
        """Return the result of each job within its pool."""
        results = self._cached(jobs)
        if missing := [job for job in jobs if job not in results]:
            results.update(await self._batcher.load(missing))
        return [results[job] for job in jobs]

    def _cached(self, jobs: Sequence[tuple[Job, Pool]]) -> dict[tuple[Job, Pool], Ranked]:
        """Return the cached results of these jobs, except any that hold a product that has since left the pool."""
        found, _ = self._results.lookup([(job, pool.generation) for job, pool in jobs])
        results = {}
        for job, pool in jobs:
            if (done := found.get((job, pool.generation))) and pool.members.issuperset(done[1].products):
                results[job, pool] = done[1]
        return results

    def _run(self, jobs: list[tuple[Job, Pool]]) -> dict[tuple[Job, Pool], Ranked]:
        """Run the jobs that are not cached, cache their results, and return the results of all."""
        from cartgraph.shop.serving.scoring import run_jobs  # imports torch

        results = self._cached(jobs)  # the batch before may have had the same job
        computed = run_jobs(self._workspace.store, self.published, [job for job in jobs if job not in results])
        self._results.update({(job, pool.generation): (job, result) for (job, pool), result in computed.items()})
        return results | computed


class Snapshot:
    """A cached view of the shop as of one Neo4j transaction. A request reads everything through one snapshot."""

    def __init__(
        self, workspace: Workspace, transaction: Hashable, catalogue: CatalogueCache, rankings: RankingCache
    ) -> None:
        self.workspace, self.transaction, self.catalogue, self.rankings = workspace, transaction, catalogue, rankings
        self._key = key_of(workspace.home)
        self._states = CachedLoader(self._read_states, CUSTOMERS_KEPT)
        self._activity = CachedLoader(
            partial(list_reader.read_activity, catalogue.store), ACTIVITY_ROWS_KEPT, lambda rows: len(rows) + 1
        )

    async def customers(self, typed: Iterable[object], follow_aliases: bool = True) -> list[CustomerState]:
        """Return the state of the customer that each id refers to.

        If `follow_aliases` is False, an id that is only an alias gives NOBODY, the state of an unknown customer.
        """
        ids = stored_ids(typed, self._key)
        states = await self._states.many(ids)
        return [states[id] if follow_aliases or states[id].id == id else NOBODY for id in ids]

    async def activities(self, shoppers: Sequence[Shopper]) -> list[Activity]:
        """Return each shopper's `Activity`, from their events in the graph and those in their request."""
        stored = await self._activity.many(one.customer.id for one in shoppers if one.customer and one.customer.exists)

        def rows(shopper: Shopper) -> list[Sequence]:
            """Return the shopper's rows of a product, a kind of event and a count, the latest first."""
            given = [(event.product, event.kind, 1) for event in reversed(shopper.events)]
            return [*given, *(stored.get(shopper.customer.id, ()) if shopper.customer else ())]

        return [Activity.of(rows(shopper)) for shopper in shoppers]

    def is_unchanged(self, customer: CustomerState) -> bool:
        """Whether the customer has a personal stored list that was ranked from their present events."""
        if customer.version is None or customer.control:
            return False
        try:
            basis = self.rankings.published.basis
        except ModelError:  # stored lists are served even from a home that did not publish them
            return False
        # A wrong file and its correction can give a customer the same number of events, at the same times.
        same_loads = basis.unloads == self.catalogue.state.unloads
        return same_loads and basis.has_history(customer.id, customer.events, customer.latest)

    @property
    def restocked(self) -> bool:
        """Whether a product that was off sale when the stored lists were ranked is now back on sale."""
        return self.catalogue.restocked(self.rankings.published.basis.unavailable)

    def preload(self) -> None:
        """Read a small shop's published lists, which is quicker in bulk than a request at a time."""
        store, catalogue = self.catalogue.store, self.catalogue
        owners: list[ListOwner] = []
        if graph_counts.count(store, "Product") <= MAX_PRELOADED:
            products = list(list_reader.names(store, "Product"))
            catalogue.product_ids.blocking(products)
            owners += [ListOwner(kind, id) for kind in EDGES if kind != "for_you" for id in products]
        if graph_counts.count(store, "Customer") <= MAX_PRELOADED:
            for page in pages(list_reader.customers(store), MAX_FINGERPRINTS):
                states = self._states.blocking(page).values()
                owners += [ListOwner("for_you", state.id) for state in states if self.is_unchanged(state)]
        catalogue.published_lists.blocking(owners)
        list(list_reader.stored_lists(store, [NOBODY.id], 1))  # Neo4j takes a second to plan this query

    def _read_states(self, ids: list[str]) -> dict[str, CustomerState]:
        return list_reader.customer_states(self.catalogue.store, ids, fingerprint=len(ids) <= MAX_FINGERPRINTS)


class ServingService:
    """The owner of a shop's serving caches, which hands out an up-to-date `Snapshot` for each request.

    Threads and event loops may share it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._snapshot: Snapshot | None = None
        self._stock_read = 0.0  # when, on the monotonic clock
        self._checks = Batcher[None, Snapshot](lambda _: {None: self._refresh_snapshot()})

    async def snapshot(self) -> Snapshot:
        """Return a snapshot that has every write acknowledged so far. Concurrent callers share one check."""
        return (await self._checks.load((None,)))[None]

    def published_model(self) -> PublishedModel:
        """Return the model that is published now."""
        return run_blocking(self.snapshot()).rankings.published

    def _refresh_snapshot(self) -> Snapshot:
        """Return the current snapshot, after asking Neo4j for any write and replacing the caches that may be stale."""
        with self._lock:
            workspace, old = self._workspace, self._snapshot
            position = changes.read_position(workspace.store)
            transaction, catalogue = position.transaction, old.catalogue if old else None
            if catalogue and (catalogue.store is not workspace.store or catalogue.settings is not workspace.settings):
                catalogue = None
            if old and catalogue and transaction == old.transaction and position.now < catalogue.state.next_rule_change:
                return old

            state = changes.read_catalogue_state(workspace.store, position)
            if old and old.catalogue.publication == state.publication:
                rankings, lists = old.rankings, old.catalogue.published_lists
            else:
                rankings, lists = RankingCache(workspace, state.publication), published_lists(workspace)
            unavailable = self._unavailable(catalogue if catalogue and catalogue.state == state else None)
            if not catalogue or catalogue.state != state or catalogue.unavailable != unavailable:
                catalogue = CatalogueCache(workspace, state, unavailable, lists, catalogue)
            self._snapshot = Snapshot(workspace, transaction, catalogue, rankings)
            return self._snapshot

    def _unavailable(self, unchanged: CatalogueCache | None) -> frozenset[str]:
        """Return the ids of the products that are off sale.

        `unchanged` is the current cache if no load has changed the catalogue. Its set is reused if it is large and was
        read in the last STOCK_SECONDS; otherwise the set is read from Neo4j.
        """
        recent = time.monotonic() - self._stock_read < STOCK_SECONDS
        if unchanged and recent and len(unchanged.unavailable) > FEW_UNAVAILABLE:
            return unchanged.unavailable
        self._stock_read = time.monotonic()
        return changes.read_unavailable(self._workspace.store)
