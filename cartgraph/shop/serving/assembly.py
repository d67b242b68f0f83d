"""List assembly: from a job's ranked candidates to the order that is served, under the merchandising rules."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from cartgraph.core.request import MAX_ROWS, NO_CAPS, Caps, Filters
from cartgraph.lists.rules import Candidate, PlacementRules
from cartgraph.shop.serving.catalogue import CatalogueCache, Pool, PoolKey
from cartgraph.shop.serving.jobs import Job, Ranked
from cartgraph.shop.serving.service import Snapshot

DEEPER = 4  # when a list runs short, it is ranked again with this many times as many candidates
TOP_LIST_SOURCES = frozenset({"trending", "best_seller", "catalogue"})
# How many of a list's first rows are reordered for the shopper, and how much their preferences count in that.
PERSONALISED_ROWS, PERSONAL_WEIGHT = 24, 0.5


@dataclass(frozen=True, eq=False)
class Scope:
    """The candidate pool, blocked products and merchandising rules that apply to one placement."""

    pool: Pool
    blocked: frozenset[str]
    rules: PlacementRules

    @classmethod
    async def of(cls, catalogue: CatalogueCache, placement: str, kind: str, filters: Filters, caps: Caps) -> "Scope":
        """Return the scope of the named placement, whose list is of `kind`, such as "for_you", under these filters."""
        in_force = await catalogue.rules()
        rules = in_force.of_placement(placement, kind)
        # A boost divides the rank that a row has before blocks, as in a stored list, which was ranked without them.
        with_blocked = bool(rules.boosts and in_force.blocked) and caps == NO_CAPS
        return cls(await catalogue.pools.one(PoolKey(filters, with_blocked)), in_force.blocked, rules)


@dataclass(eq=False)
class ListPlan:
    """A list under construction: its next ranking job, the candidates ranked so far, and what it must leave out.

    Candidates are only ever appended, so the rows that it has already yielded keep their order.
    """

    job: Job
    scope: Scope
    reach: int  # how many rows boosts reorder
    anchors: Collection[str] = ()  # the products whose paired partners follow the pins
    left_out: Collection[str] = ()  # products that this list must not hold, even when pinned
    only: Collection[str] | None = None  # if given, the only products that it may hold
    own_sources: Collection[str] | None = None  # if given, rows from any other source are dropped
    preferences: Sequence[str] = ()  # the shopper's, by which the first rows are reordered
    candidates: list[Candidate] = field(default_factory=list)
    exhausted: bool = False  # a deeper ranking would add nothing

    def extend(self, ranked: Ranked) -> None:
        """Append the candidates that running `job` gave, and set `job` to the next one to run if more are needed.

        The next job ranks deeper, or else drops the soft caps. If neither is possible, the plan is marked `exhausted`.
        """
        job, new = self.job, ranked.candidates
        if self.candidates:
            known = {candidate.product for candidate in self.candidates}
            new = [candidate for candidate in new if candidate.product not in known]
        if self.own_sources is not None:
            self.exhausted = any(candidate.source not in self.own_sources for candidate in new)
            new = [candidate for candidate in new if candidate.source in self.own_sources]
        self.candidates += new
        if len(ranked.candidates) == job.depth and job.depth < MAX_ROWS:
            self.job = job._replace(depth=min(job.depth * DEEPER, MAX_ROWS))
        elif job.caps.soft:
            self.job = job._replace(caps=Caps(job.caps.per_category))
        else:
            self.exhausted = True

    def rows(self) -> Iterator[Candidate]:
        """Yield the list's rows from the candidates ranked so far, personalised and with the rules applied."""
        candidates = _personalised(self.candidates, self.preferences) if self.preferences else self.candidates
        return self.scope.rules.arrange(candidates, self.reach, self.anchors, self._allows)

    def _allows(self, product: str) -> bool:
        """Return whether the product is in the candidate pool, and is neither blocked nor excluded from this list."""
        in_scope = product in self.scope.pool.members and product not in self.scope.blocked
        return in_scope and product not in self.left_out and (self.only is None or product in self.only)


async def extend(snapshot: Snapshot, plans: Sequence[ListPlan]) -> None:
    """Run each plan's next ranking job, all in one batch, and add the results to the plans."""
    results = await snapshot.rankings.rank([(plan.job, plan.scope.pool) for plan in plans])
    for plan, ranked in zip(plans, results, strict=True):
        plan.extend(ranked)


async def first_rows(snapshot: Snapshot, plans: Sequence[ListPlan], n: int) -> list[list[Candidate]]:
    """Return the first `n` rows of each list, ranking deeper for those that blocks or exclusions leave short."""
    lists: dict[ListPlan, list[Candidate]] = {}
    short = plans
    while short:
        await extend(snapshot, short)
        lists.update((plan, list(islice(plan.rows(), n))) for plan in short)
        short = [plan for plan in short if len(lists[plan]) < n and not plan.exhausted]
    return list(lists.values())


def fused_order(given: Sequence[str], preferred: Mapping[str, int], weight: float) -> list[int]:
    """Borda rank fusion: return the indices of `given`, sorted by a weighted mean of two ranks.

    One is the position itself. The other is the rank among `given` by `preferred`, where a lower number is better and
    a missing product comes last. A `weight` of 0 keeps the given order, and 1 takes the preferred one.
    """
    by_preference = sorted(range(len(given)), key=lambda at: preferred.get(given[at], len(preferred)))
    fused = {at: (1 - weight) * at + weight * rank for rank, at in enumerate(by_preference)}
    return sorted(fused, key=fused.__getitem__)


def _personalised(candidates: Sequence[Candidate], preferences: Sequence[str]) -> list[Candidate]:
    """Return the candidates with the first rows reordered by `preferences`, the shopper's products from best down.

    Rows move only among neighbours from the same source, such as "similar", so a fallback row never overtakes the
    list's own.
    """
    preferred = dict(zip(preferences, range(len(preferences)), strict=True))
    reordered: list[Candidate] = []
    for _, group in groupby(candidates[:PERSONALISED_ROWS], key=lambda candidate: candidate.source):
        rows = list(group)
        reordered += [rows[at] for at in fused_order([row.product for row in rows], preferred, PERSONAL_WEIGHT)]
    return [*reordered, *candidates[PERSONALISED_ROWS:]]
