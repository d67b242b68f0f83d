"""Finished lists in the shop's own ids. Publishing and live requests both get theirs here."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from cartgraph.core.control_group import CONTROL
from cartgraph.core.data.columns import Columns
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import CandidateFilter, Model
from cartgraph.core.request import Request
from cartgraph.core.runtime.progress import progress
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.ranking import fill, personal_lists, seen_exclusions
from cartgraph.lists.reasons import WORDING, reasons, times_bought
from cartgraph.lists.sources import StaticRanking

# What bounds a batch's memory: its rows, the links of its people's products, and how deep a cap may have to look.
ROWS_A_BATCH, EVENTS_A_BATCH, CAPPED_CELLS = 2**14, 2**16, 2**23


@dataclass(frozen=True, eq=False)
class Recommendations(Columns):
    """Ordered by owner, and then by rank."""

    owner: np.ndarray  # str: a person, or the product that the list is about
    rank: np.ndarray
    product: np.ndarray  # str
    score: np.ndarray
    reason: np.ndarray
    source: np.ndarray
    bought: np.ndarray  # how many times the person has bought the product


def for_people(
    model: Model,
    evidence: ProductIndex,
    histories: Histories,
    products: Ids,
    request: Request,
    control: Ids | None = None,
) -> Recommendations:
    """Lists for the people of `histories`, out of `products`, which are those that pass the request's filters.

    Those in the `control` group get best sellers, and come last.
    """
    if not control:
        return _for_group(model, evidence, histories, products, request)
    held = control.rows_of(histories.people) >= 0
    treated, untreated = (histories.of(Ids(histories.people[rows])) for rows in (~held, held))
    plain = _for_group(None, evidence, untreated, products, request)
    plain = replace(plain, source=np.full(len(plain), CONTROL, object))
    return Recommendations.joined([_for_group(model, evidence, treated, products, request), plain])


def _for_group(
    model: Model | None, evidence: ProductIndex, histories: Histories, products: Ids, request: Request
) -> Recommendations:
    fallbacks, cap = evidence.fallbacks(products), evidence.cap(products, request.per_category)
    if model is None:
        del fallbacks["trending"]
    size = 1 + min(ROWS_A_BATCH // request.n, EVENTS_A_BATCH * len(histories) // (len(histories.events) + 1))
    if cap is not None:
        size = min(size, 1 + CAPPED_CELLS // (len(products) + 1))
    given = () if request.excluded_pairs is None else (request.excluded_pairs,)

    def listed(batch: Histories) -> Recommendations:
        allowed = CandidateFilter(products, (*seen_exclusions(batch, request.not_bought, request.new_only), *given))
        lists = personal_lists(model, batch, request.n, allowed, fallbacks, cap=cap, among=request.only_pairs)
        named = (batch.people[lists.person], lists.rank, products[lists.product], lists.score)
        return Recommendations(*named, reasons(lists, batch, evidence), lists.source, times_bought(lists, batch))

    parts = [
        Recommendations(*(np.empty(0, kind) for kind in (object, np.int64, object, float, object, object, np.int64)))
    ]
    batches = [batch for _, batch in histories.batches(size)]
    # Two at a time, since half of a batch's work keeps only one core busy.
    with progress("Ranking", len(batches)) as advance, ThreadPoolExecutor(2) as pool:
        for part in (pool.map if len(batches) > 1 else map)(listed, batches):
            parts.append(part)
            advance(1)
    return Recommendations.joined(parts)


def for_product(
    evidence: ProductIndex, history: Histories, sources: tuple[str, ...], products: Ids, request: Request
) -> Recommendations:
    """The list about the one product of `history`, from the named sources in turn and then from the fallbacks."""
    [row] = evidence.products.rows_of(history.products)
    name = evidence.names[row] if row >= 0 else ""
    related = {source: _related(evidence, source, row) for source in sources if row >= 0}
    cap = evidence.cap(products, request.per_category)
    lists = fill(related | evidence.fallbacks(products), history, request.n, products, (history.pairs(),), cap)
    texts = np.array([WORDING[source] + (name if source in related else "") for source in lists.source], object)
    owner, never = history.people[lists.person], np.zeros(len(lists), np.int64)
    return Recommendations(owner, lists.rank, products[lists.product], lists.score, texts, lists.source, never)


def _related(evidence: ProductIndex, source: str, product: int) -> StaticRanking:
    if source == "similar":
        return StaticRanking.by(evidence.products, evidence.likeness.to(product))
    links, _ = getattr(evidence, source).of(np.array([product]))
    return StaticRanking(Ids(evidence.products[links.target]), links.score)
