"""A short reason for every row, made of facts in the graph. It names products and attributes, never a customer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cartgraph.core.data.columns import Columns
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.vocabulary import PURCHASE
from cartgraph.lists.links import Links
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.ranking import PERSONAL, Lists

# for_you.cypher and the product lists word their rows in the same way.
WORDING = {
    "bought_with": "bought with ",
    "viewed_with": "viewed with ",
    "similar": "similar to ",
    "trending": "trending now",
    "best_seller": "a best seller",
    "catalogue": "in the catalogue",
}
# By the kind of event.
OWN = np.array(["you viewed this", "you put this in your cart", "you bought this before"], object)
WHICH = np.array([", which you viewed", ", which you put in your cart", ", which you bought"], object)

OFTEN = 3  # shared baskets or sessions
CHART_PLACES, CHART_SHARE = 100, 0.1  # how high in a chart a product must be for that to be its reason


@dataclass(frozen=True, eq=False)
class _Touched(Columns):
    """Each person's products, with their strongest kind of event. Of two, the stronger and then the later is last."""

    person: np.ndarray
    product: np.ndarray
    kind: np.ndarray

    @classmethod
    def of(cls, histories: Histories) -> "_Touched":
        events = histories.events
        order = np.lexsort((events.time, events.kind, events.person))[::-1]
        keys = (events.person * len(histories.products) + events.product)[order]
        rows = order[np.sort(np.unique(keys, return_index=True)[1])][::-1]
        return cls(events.person[rows], events.product[rows], events.kind[rows])


def reasons(lists: Lists, histories: Histories, evidence: ProductIndex) -> np.ndarray:
    """A text for each row. A row that the model chose gets the most telling thing that is true of it."""
    texts = np.full(len(lists), "", object)
    for source in ("trending", "best_seller", "catalogue"):
        texts[lists.source == source] = WORDING[source]
    product = evidence.products.rows_of(lists.products)[lists.product]
    texts[(lists.source == PERSONAL) & (product < 0)] = WORDING["catalogue"]
    touched = _Touched.of(histories.reindex(evidence.products))
    rows = np.flatnonzero(texts == "")
    # Published links come first, because `explain` can show their edges.
    near = [partial(_linked, source, links) for source, links in evidence.published.items()]
    far = [partial(_linked, source, getattr(evidence, source)) for source in ("bought_with", "viewed_with")]
    in_turn: list[Callable[..., Explained]] = [_own, *near, _shared_attribute, *far, _standing]
    for reason in in_turn:
        if not len(rows):
            break
        explained, found = reason(lists.person[rows], product[rows], touched, evidence)
        texts[rows[explained]] = found
        rows = np.delete(rows, explained)
        touched = touched[np.bincount(lists.person[rows], minlength=len(histories))[touched.person] > 0]
    return texts


def reason_for(history: Histories, product: str, evidence: ProductIndex) -> str:
    """The reason that a product would have on one person's list."""
    first = np.zeros(1, np.int64)
    row = Lists(history.people, Ids([product]), first, first, np.zeros(1), np.array([PERSONAL], object))
    return reasons(row, history, evidence)[0]


def times_bought(lists: Lists, histories: Histories) -> np.ndarray:
    """How many standing purchases of each row's product its person has."""
    events = histories.reindex(lists.products).events
    width = len(lists.products)
    bought = np.sort((events.person * width + events.product)[events.kind == PURCHASE])
    keys = lists.person * width + lists.product
    return np.searchsorted(bought, keys, "right") - np.searchsorted(bought, keys)


# Each reason takes rows, as their people and products, and gives the ones that it explains, with their texts.
Explained = tuple[np.ndarray, np.ndarray]


def _own(person: np.ndarray, product: np.ndarray, touched: _Touched, evidence: ProductIndex) -> Explained:
    rows, found = _join(_key(person, product), _key(touched.person, touched.product))
    return rows, OWN[touched.kind[found]]


def _linked(
    source: str, links: Links, person: np.ndarray, product: np.ndarray, touched: _Touched, evidence: ProductIndex
) -> Explained:
    """The strongest link, either way, between the product and one that the person touched."""
    theirs, owner = links.of(touched.product)
    row, link = _join(_key(person, product), _key(touched.person[owner], theirs.target), theirs.score)
    its, its_row = links.of(product)
    back, target = _join(_key(person[its_row], its.target), _key(touched.person, touched.product))

    def both(forwards: np.ndarray, backwards: np.ndarray) -> np.ndarray:
        return np.concatenate([forwards, backwards])

    order = np.argsort(-both(theirs.score[link], its.score[back]), kind="stable")
    rows, first = np.unique(both(row, its_row[back])[order], return_index=True)
    often = both(theirs.shared[link], its.shared[back])[order[first]] >= OFTEN
    words = np.array([WORDING[source], f"often {WORDING[source]}"], object)[often.astype(int)]
    return rows, words + _naming(touched[both(owner[link], target)[order[first]]], evidence)


def _shared_attribute(person: np.ndarray, product: np.ndarray, touched: _Touched, evidence: ProductIndex) -> Explained:
    """The rarest attribute that the product shares with one that the person touched."""
    theirs, anchor = evidence.attributes.of(touched.product)
    its, row = evidence.attributes.of(product)
    shared, found = _join(_key(person[row], its.target), _key(touched.person[anchor], theirs.target))
    rows, rarest = np.unique(row[shared], return_index=True)
    phrases = evidence.phrases[its.target[shared[rarest]]]
    return rows, phrases + ", like " + _naming(touched[anchor[found[rarest]]], evidence)


def _standing(person: np.ndarray, product: np.ndarray, touched: _Touched, evidence: ProductIndex) -> Explained:
    """What can be said of a product with no close tie to the person."""
    texts = np.full(len(product), WORDING["catalogue"], object)
    texts[evidence.likeness.popularity[product] > 0] = "has drawn other shoppers"
    texts[evidence.buyers[product] > 0] = "bought by other customers"
    high = min(CHART_PLACES, int(CHART_SHARE * len(evidence.products)))
    for source, chart in reversed(evidence.top_lists.items()):
        texts[np.isin(product, evidence.products.rows_of(chart.products)[:high])] = WORDING[source]
    return np.arange(len(product)), texts


def _naming(touched: _Touched, evidence: ProductIndex) -> np.ndarray:
    return evidence.names[touched.product] + WHICH[touched.kind]


def _key(person: np.ndarray, other: np.ndarray) -> np.ndarray:
    return person << 32 | other


def _join(wanted: np.ndarray, keys: np.ndarray, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The positions in `wanted` that occur in `keys`, and where: the heaviest occurrence, or else the last."""
    ordered = np.append(np.sort(wanted), -1)
    hits = np.flatnonzero(ordered[np.searchsorted(ordered[:-1], keys)] == keys)
    hits = hits[np.lexsort((hits if weight is None else weight[hits], keys[hits]))]
    last = np.searchsorted(keys[hits], wanted, "right") - 1
    found = np.flatnonzero(np.append(keys[hits], -1)[last] == wanted)
    return found, hits[last[found]]
