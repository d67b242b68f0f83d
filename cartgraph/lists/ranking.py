"""The one path to a list: take the best allowed products from each source in turn, until there are n."""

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
from cartgraph.lists.sources import PersonalSource, RestrictedToPairs, Scorer, Source

PERSONAL = "personal"


@dataclass(frozen=True, eq=False)
class Lists(Ranking):
    source: np.ndarray  # str: the name of the source that gave each row


@dataclass(frozen=True, eq=False)
class GroupCap:
    """At most `most` products of one group in a list."""

    most: int
    group: np.ndarray  # a number for each allowed product; negative where it has no group


@dataclass(frozen=True, eq=False)
class _Rows(Columns):
    person: np.ndarray
    product: np.ndarray
    score: np.ndarray
    source: np.ndarray


def seen_exclusions(histories: Histories, not_bought: bool = False, new_only: bool = False) -> tuple[Pairs, ...]:
    """What those two options leave out, for `CandidateFilter.excluded`."""
    if new_only:
        return (histories.pairs(),)
    return (histories.where(histories.events.kind == PURCHASE).pairs(),) if not_bought else ()


def personal_lists(
    model: Model | None,
    histories: Histories,
    n: int,
    allowed: CandidateFilter = NO_FILTER,
    fallbacks: Mapping[str, Scorer] | None = None,
    *,
    cap: GroupCap | None = None,
    among: Pairs | None = None,
) -> Lists:
    """The model's lists, in its own order. Any fallbacks fill short ones, and answer for people it knows nothing of."""
    scorers: dict[str, Scorer] = dict(fallbacks or {})
    if model is not None:
        scorers = {PERSONAL: PersonalSource(model) if fallbacks else model, **scorers}
    sources = scorers if among is None else {name: RestrictedToPairs(scorer, among) for name, scorer in scorers.items()}
    products = allowed.products if allowed.products is not None else model.products if model else Ids(())
    return fill(sources, histories, n, products, allowed.excluded, cap)


def fill(
    sources: Mapping[str, Source],
    histories: Histories,
    n: int,
    products: Ids,
    excluded: tuple[Pairs, ...] = (),
    cap: GroupCap | None = None,
) -> Lists:
    """Up to `n` of `products` for each person. A source is asked only about the people whose lists are still short."""
    allowed, people = CandidateFilter(products, excluded), histories.people
    n = min(n, len(products) if cap is None else int(_within(cap.group, cap.most).sum()))
    nothing = np.empty(0, np.int64)
    rows, sizes = _Rows(nothing, nothing, np.empty(0), np.empty(0, object)), np.zeros(len(people), np.int64)
    for name, source in sources.items():
        short, depth = np.flatnonzero(sizes < n), n
        while len(short):
            asked = histories if len(short) == len(people) else histories.of(Ids(people[short]))
            ranking = source.top(asked, depth, allowed)
            if not np.isfinite(ranking.score).all():
                raise ModelError("The model gave a score that is not a finite number; train it again.")
            offered = _Rows(*ranking.rows_in(people, products), ranking.score, np.full(len(ranking), name, object))
            rows = _merged(rows, offered, n, len(products), cap)
            sizes = np.bincount(rows.person, minlength=len(people))
            # Only a cap can leave a list short while its source has more; then look deeper.
            has_more = np.bincount(offered.person, minlength=len(people)) == depth
            short, depth = np.flatnonzero((sizes < n) & has_more), depth * 4
    return Lists(people, products, rows.person, rows.product, rows.score, rows.source)


def _merged(rows: _Rows, offered: _Rows, n: int, width: int, cap: GroupCap | None) -> _Rows:
    """Each person's rows, and after them what was offered that is new and within the cap, up to `n`."""
    if len(rows):
        offered = offered[~is_in(offered.person * width + offered.product, rows.person * width + rows.product)]
        offered = _Rows.joined([rows, offered])
        offered = offered[np.argsort(offered.person, kind="stable")]
    if cap is not None:
        group = cap.group[offered.product]
        offered = offered[_within(group << 32 | offered.person, cap.most)]  # negative stays negative
    return offered[rank_in_group(offered.person) < n]


def _within(group: np.ndarray, most: int) -> np.ndarray:
    """Which rows are among the first `most` of their group, or have none."""
    order = np.argsort(group, kind="stable")
    within = group < 0
    within[order[rank_in_group(group[order]) < most]] = True
    return within
