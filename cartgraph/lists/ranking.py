"""Top-n selection with fallbacks: take the best allowed products from each source in turn, until a list has n.

Backtests, publishing and live requests all rank through `fill`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cartgraph.core.data.array_ops import is_in, rank_in_group
from cartgraph.core.data.columns import Columns
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.errors import ModelError
from cartgraph.core.model import NO_FILTER, CandidateFilter, Model, Ranking
from cartgraph.core.vocabulary import PURCHASE
from cartgraph.lists.caps import GroupCap, VarietyCap
from cartgraph.lists.sources import PersonalSource, RestrictedToPairs, Scorer, Source

PERSONAL = "personal"  # the source of the rows that the model chose
DEEPER = 4  # when a cap leaves a list short, its source is asked again for this many times as many rows


@dataclass(frozen=True, eq=False)
class Lists(Ranking):
    """A ranking whose rows may come from several sources."""

    source: np.ndarray  # str: the name of the source that gave each row


@dataclass(frozen=True, eq=False)
class _Rows(Columns):
    """The rows chosen so far, ordered by person and rank."""

    person: np.ndarray
    product: np.ndarray
    score: np.ndarray
    source: np.ndarray


def purchases(histories: Histories) -> Pairs:
    """Return each person's bought products."""
    return histories.where(histories.events.kind == PURCHASE).pairs()


def seen_exclusions(histories: Histories, not_bought: bool = False, new_only: bool = False) -> tuple[Pairs, ...]:
    """Return the person-product pairs to leave out of lists, for `CandidateFilter.excluded`.

    `not_bought` leaves out the products that each person has bought. `new_only` leaves out every product in their
    history, including those only viewed or carted.
    """
    if new_only:
        return (histories.pairs(),)
    return (purchases(histories),) if not_bought else ()


def personal_lists(
    model: Model | None,
    histories: Histories,
    n: int,
    allowed: CandidateFilter = NO_FILTER,
    fallbacks: Mapping[str, Scorer] | None = None,
    *,
    cap: GroupCap | None = None,
    variety: VarietyCap | None = None,
    among: Pairs | None = None,
) -> Lists:
    """Return each person's top `n` allowed products by the model, within the diversity caps `cap` and `variety`.

    The `fallbacks` fill short lists in order, and answer for people with no product that the model knows. `among`
    restricts each person to their own candidates.
    """
    scorers: dict[str, Scorer] = dict(fallbacks or {})
    if model is not None:
        scorers = {PERSONAL: PersonalSource(model) if fallbacks else model, **scorers}
    sources = scorers if among is None else {name: RestrictedToPairs(scorer, among) for name, scorer in scorers.items()}
    products = allowed.products if allowed.products is not None else model.products if model else Ids(())
    return fill(sources, histories, n, products, allowed.excluded, cap, variety)


def fill(
    sources: Mapping[str, Source],
    histories: Histories,
    n: int,
    products: Ids,
    excluded: tuple[Pairs, ...] = (),
    cap: GroupCap | None = None,
    variety: VarietyCap | None = None,
) -> Lists:
    """Return up to `n` of `products` for each person, taken from the `sources` in order until the list is full.

    A source is asked only about the people whose lists are still short. Pairs in `excluded` are never listed, and `cap`
    and `variety` drop the rows that would make a list too uniform.
    """
    people = histories.people
    n = min(n, len(products) if cap is None else cap.longest_list)
    nothing = np.empty(0, np.int64)
    rows, sizes = _Rows(nothing, nothing, np.empty(0), np.empty(0, object)), np.zeros(len(people), np.int64)

    def as_pairs(some: _Rows) -> Pairs:
        return Pairs(people, products, some.person, some.product)

    for name, source in sources.items():
        short, depth = np.flatnonzero(sizes < n), n if variety is None else n * DEEPER
        while len(short):
            asked = histories if len(short) == len(people) else histories.of(Ids(people[short]))
            unwanted = excluded if variety is None else (*excluded, variety.used_up(as_pairs(rows)))
            ranking = source.top(asked, depth, CandidateFilter(products, unwanted))
            if not np.isfinite(ranking.score).all():
                raise ModelError("The model gave a score that is not a finite number; train it again.")
            offered = _Rows(*ranking.rows_in(people, products), ranking.score, np.full(len(ranking), name, object))
            rows = _appended(rows, offered)
            if cap is not None:
                rows = rows[cap.keeps(rows.person, rows.product)]
            rows = rows[rank_in_group(rows.person) < n if variety is None else variety.keeps(as_pairs(rows), n)]
            sizes = np.bincount(rows.person, minlength=len(people))
            # Only a cap can leave a list short while its source has more; then look deeper.
            has_more = np.bincount(offered.person, minlength=len(people)) == depth
            short, depth = np.flatnonzero((sizes < n) & has_more), depth * DEEPER
    return Lists(people, products, rows.person, rows.product, rows.score, rows.source)


def _appended(rows: _Rows, offered: _Rows) -> _Rows:
    """Return each person's `rows`, followed by those `offered` that they do not have yet."""
    if not len(rows):
        return offered
    new = offered[~is_in(offered.person << 32 | offered.product, rows.person << 32 | rows.product)]
    both = _Rows.joined([rows, new])
    return both[np.argsort(both.person, kind="stable")]
