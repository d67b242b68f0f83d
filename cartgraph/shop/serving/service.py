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
from cartgraph.shop.serving.batching import Batcher, CachedLoader, SharedCache, run_blocking
from cartgraph.shop.serving.catalogue import CatalogueCache, Pool
from cartgraph.shop.serving.jobs import Job, Ranked, Shopper, size_of
from cartgraph.shop.serving.published_lists import EDGES, ListOwner, published_lists
from cartgraph.shop.serving.published_model import PublishedModel
from cartgraph.shop.workspace import Workspace

CUSTOMERS_KEPT, CANDIDATES_KEPT, ACTIVITY_ROWS_KEPT = 50_000, 700_000, 200_000
# A request for more customers than this is an export, which is not worth their fingerprints.
MAX_FINGERPRINTS = 200
# Stock that is set with Cypher, and not by a load, is found by reading the unavailable products after every write.
# When there are more than this many, they are read at most once in so many seconds.
FEW_UNAVAILABLE, STOCK_SECONDS = 2000, 10
# A server reads the lists of all products, or of all customers, when it starts, unless there are more than this.
MAX_PRELOADED = 10_000
SCORING_LINGER = 0.005  # seconds. A call to the model costs much the same for one shopper as for several
NOBODY = CustomerState("")


class Activity(NamedTuple):
    """The products that a shopper has met."""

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
    """Runs jobs on one published model, concurrent ones in one batch, and remembers their results."""

    def __init__(self, workspace: Workspace, publication: Publication) -> None:
        self._workspace, self.published = workspace, PublishedModel(workspace.home, publication)
        self._results = SharedCache[tuple[Job, object], tuple[Job, Ranked]](
            CANDIDATES_KEPT, lambda done: size_of(*done)
        )
        self._batcher = Batcher(self._run, SCORING_LINGER)

    async def rank(self, jobs: Sequence[tuple[Job, Pool]]) -> list[Ranked]:
        """Return the result of each job within its pool."""
        results = self._remembered(jobs)
        if missing := [job for job in jobs if job not in results]:
            results.update(await self._batcher.load(missing))
        return [results[job] for job in jobs]

    def _remembered(self, jobs: Sequence[tuple[Job, Pool]]) -> dict[tuple[Job, Pool], Ranked]:
        """Return the results that are in the cache, and hold no product that has left the pool since."""
        found, _ = self._results.lookup([(job, pool.generation) for job, pool in jobs])
        results = {}
        for job, pool in jobs:
            if (done := found.get((job, pool.generation))) and pool.members.issuperset(done[1].products):
                results[job, pool] = done[1]
        return results

    def _run(self, jobs: list[tuple[Job, Pool]]) -> dict[tuple[Job, Pool], Ranked]:
        from cartgraph.shop.serving.scoring import run_jobs  # imports torch

        results = self._remembered(jobs)  # the batch before may have had the same job
        computed = run_jobs(self._workspace.store, self.published, [job for job in jobs if job not in results])
        self._results.update({(job, pool.generation): (job, result) for (job, pool), result in computed.items()})
        return results | computed


class Snapshot:
    """The shop as of one transaction. A request takes one snapshot, and reads everything through it."""

    def __init__(
        self, workspace: Workspace, transaction: Hashable, catalogue: CatalogueCache, rankings: RankingCache
    ) -> None:
        self.workspace, self.transaction, self.catalogue, self.rankings = workspace, transaction, catalogue, rankings
        self._key = key_of(workspace.home)
        self._states = CachedLoader(self._read_states, CUSTOMERS_KEPT)
        self._activity = CachedLoader(
            partial(list_reader.activity, catalogue.store), ACTIVITY_ROWS_KEPT, lambda rows: len(rows) + 1
        )

    async def customers(self, typed: Iterable[object], follow_aliases: bool = True) -> list[CustomerState]:
        """Return the state of the customer whom each id means. An alias that is not followed means nobody."""
        ids = stored_ids(typed, self._key)
        states = await self._states.many(ids)
        return [states[id] if follow_aliases or states[id].id == id else NOBODY for id in ids]

    async def activities(self, shoppers: Sequence[Shopper]) -> list[Activity]:
        """Return what each shopper has met, in the graph and in the events of their request."""
        stored = await self._activity.many(one.customer.id for one in shoppers if one.customer and one.customer.exists)

        def rows(shopper: Shopper) -> list[Sequence]:
            given = [(event.product, event.kind, 1) for event in reversed(shopper.events)]
            return [*given, *(stored.get(shopper.customer.id, ()) if shopper.customer else ())]

        return [Activity.of(rows(shopper)) for shopper in shoppers]

    def is_unchanged(self, customer: CustomerState) -> bool:
        """Whether the customer has a personal stored list that was ranked from their present events."""
        if customer.version is None or customer.control:
            return False
        try:
            return self.rankings.published.basis.has_history(customer.id, customer.events, customer.latest)
        except ModelError:  # stored lists are served even from a home that did not publish them
            return False

    @property
    def restocked(self) -> bool:
        """Whether a product has come back on sale that the stored lists were ranked without."""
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

    def _read_states(self, ids: list[str]) -> dict[str, CustomerState]:
        return list_reader.customer_states(self.catalogue.store, ids, fingerprint=len(ids) <= MAX_FINGERPRINTS)


class ServingService:
    """Keeps a `Snapshot` current. Threads and event loops may share it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._snapshot: Snapshot | None = None
        self._stock_read = 0.0  # when, on the monotonic clock
        self._checks = Batcher[None, Snapshot](lambda _: {None: self._check()})

    async def snapshot(self) -> Snapshot:
        """Return a snapshot that has every write acknowledged so far. Concurrent callers share one check."""
        return (await self._checks.load((None,)))[None]

    def published_model(self) -> PublishedModel:
        """Return the model that is published now."""
        return run_blocking(self.snapshot()).rankings.published

    def _check(self) -> Snapshot:
        """Ask Neo4j whether anything was written, and replace the caches that may be out of date."""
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
        """Read the products that are off sale, unless they are many, were read lately and no load has changed any."""
        recent = time.monotonic() - self._stock_read < STOCK_SECONDS
        if unchanged and recent and len(unchanged.unavailable) > FEW_UNAVAILABLE:
            return unchanged.unavailable
        self._stock_read = time.monotonic()
        return changes.read_unavailable(self._workspace.store)
