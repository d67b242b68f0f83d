"""Ranked lists with their reasons, in the shop's own ids. Publishing and live requests both get theirs here."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cartgraph.core.control_group import CONTROL
from cartgraph.core.data.columns import Columns
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter, Model
from cartgraph.core.request import Caps, Request
from cartgraph.core.runtime.progress import progress
from cartgraph.lists.caps import NameSignatures, VarietyCap
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.ranking import Lists, fill, personal_lists, purchases, seen_exclusions
from cartgraph.lists.reasons import Reasons, find_reasons, times_bought
from cartgraph.lists.sources import Scorer, Source

# Limits on a batch's memory: its output rows, its people's events, and people times products under a category cap.
ROWS_A_BATCH, EVENTS_A_BATCH, CAPPED_CELLS = 2**14, 2**16, 2**23
# The sources whose reason's code is not their own name.
SOURCE_CODES = {"buy_again": "bought_before", "recently_viewed": "viewed_before"}


@dataclass(frozen=True, eq=False)
class Recommendations(Columns):
    """The rows of many lists, ordered by owner and then by rank."""

    owner: np.ndarray  # str: a person, or the product that the list is about
    rank: np.ndarray
    product: np.ndarray  # str
    score: np.ndarray
    source: np.ndarray  # str
    reason_code: np.ndarray  # these three are the columns of `Reasons`
    reason_template: np.ndarray
    reason_product: np.ndarray
    bought: np.ndarray  # how many times the person has bought the product

    @classmethod
    def of(cls, lists: Lists, reasons: Reasons, bought: np.ndarray) -> Self:
        """Build the table from ranked lists and their reasons, translating row numbers to ids.

        `bought` is, for each row, how many times its person has bought its product.
        """
        ranked = (lists.people[lists.person], lists.rank, lists.products[lists.product], lists.score.astype(float))
        return cls(*ranked, lists.source, reasons.code, reasons.template, reasons.product, bought)

    @classmethod
    def empty(cls) -> Self:
        """Return a table with no rows, whose columns have the right types."""
        kinds = (object, np.int64, object, float, object, object, object, object, np.int64)
        return cls(*(np.empty(0, kind) for kind in kinds))

    @property
    def reasons(self) -> Reasons:
        """The three reason columns, as `Reasons`."""
        return Reasons(self.reason_code, self.reason_template, self.reason_product)


def for_people(
    model: Model | None,
    index: ProductIndex,
    histories: Histories,
    products: Ids,
    request: Request,
    control: Ids | None = None,
    sources: Mapping[str, Scorer] | None = None,
) -> Recommendations:
    """Rank `products`, which are those that pass the request's filters, for the people of `histories`.

    Rows come from the model, then from any other `sources`, and then from the top lists. The people in the `control`
    group get best sellers instead, and come last.
    """
    fallbacks = index.fallbacks(products)
    if not control:
        return _rank_in_batches(model, {**(sources or {}), **fallbacks}, index, histories, products, request)
    held_out = control.rows_of(histories.people) >= 0
    treated, untreated = (histories.of(Ids(histories.people[rows])) for rows in (~held_out, held_out))
    del fallbacks["trending"]
    plain = _rank_in_batches(None, fallbacks, index, untreated, products, request)
    plain = replace(plain, source=np.full(len(plain), CONTROL, object))
    return Recommendations.joined([for_people(model, index, treated, products, request, sources=sources), plain])


def allowed_for(histories: Histories, products: Ids, request: Request) -> CandidateFilter:
    """Return which of `products` each person may get under the request's options."""
    given = () if request.excluded_pairs is None else (request.excluded_pairs,)
    return CandidateFilter(products, (*seen_exclusions(histories, request.not_bought, request.new_only), *given))


def _rank_in_batches(
    model: Model | None,
    fallbacks: Mapping[str, Scorer],
    index: ProductIndex,
    histories: Histories,
    products: Ids,
    request: Request,
) -> Recommendations:
    """Return lists with reasons for people who all use the same model and fallbacks, in batches to bound memory."""
    cap, variety = index.cap(products, request.caps.per_category), _variety_cap_factory(index, products, request.caps)
    size = 1 + min(ROWS_A_BATCH // request.n, EVENTS_A_BATCH * len(histories) // (len(histories.events) + 1))
    if cap is not None:
        size = min(size, 1 + CAPPED_CELLS // (len(products) + 1))

    def rank_batch(batch: Histories) -> Recommendations:
        """Return the lists of one batch of people, with their reasons."""
        allowed = allowed_for(batch, products, request)
        lists = personal_lists(
            model, batch, request.n, allowed, fallbacks, cap=cap, variety=variety(batch), among=request.only_pairs
        )
        return Recommendations.of(lists, find_reasons(lists, batch, index), times_bought(lists, batch))

    if 0 < len(histories) <= size:
        return rank_batch(histories)
    parts, batches = [Recommendations.empty()], [batch for _, batch in histories.batches(size)]
    # Two at a time, since half of a batch's work keeps only one core busy.
    with progress("Ranking", len(batches)) as advance, ThreadPoolExecutor(2) as pool:
        for part in pool.map(rank_batch, batches):
            parts.append(part)
            advance(1)
    return Recommendations.joined(parts)


def from_sources(
    sources: Mapping[str, Source],
    index: ProductIndex,
    history: Histories,
    products: Ids,
    request: Request,
    anchor: str | None = None,
) -> Recommendations:
    """Return one list that needs no model, such as a product's alternatives, filled from `sources` in order.

    Each row's reason is the name of its source.

    `anchor` is the product that the list is about. `history` is the one person's, and matters only to the caps.
    """
    cap = index.cap(products, request.caps.per_category)
    variety = _variety_cap_factory(index, products, request.caps)(history)
    first = np.zeros(1, np.int64)
    itself = () if anchor is None else (Pairs(history.people, Ids([anchor]), first, first),)
    lists = fill(sources, history, request.n, products, itself, cap, variety)
    codes = np.array([SOURCE_CODES.get(source, source) for source in lists.source], object)
    return Recommendations.of(lists, Reasons.plain(codes, anchor), np.zeros(len(lists), np.int64))


def _variety_cap_factory(index: ProductIndex, products: Ids, caps: Caps) -> Callable[[Histories], VarietyCap | None]:
    """Return a function that makes the cap on repeats and near-duplicates for a batch of people, if one is set."""
    if caps.max_repeats is None and caps.max_similar is None:
        return lambda _: None
    signature = NameSignatures(index.products, index.names, index.category).of(products)
    return lambda batch: VarietyCap(caps.max_repeats, purchases(batch), caps.max_similar, signature)
