"""A reason for every row of a personal list: the most telling fact in the graph that ties the product to the person.

A reason names products and attributes, never another customer. It does not describe the model's arithmetic.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from cartgraph.core.data.columns import Columns
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.reason_templates import DEFAULT_TEMPLATES, EVENT_CLAUSES, PRODUCT, render
from cartgraph.core.vocabulary import PURCHASE
from cartgraph.lists.links import Links
from cartgraph.lists.product_index import PHRASES, ProductIndex
from cartgraph.lists.ranking import PERSONAL, Lists

# By the kind of event: view, cart or purchase.
OWN_EVENT_CODES = np.array(["viewed_before", "in_cart", "bought_before"], object)
CLAUSES = np.array(EVENT_CLAUSES, object)
# By the first word of an attribute's phrase, as in "by Acme".
ATTRIBUTE_CODES = {PHRASES[label]: f"same_{label.lower()}" for label in ("Brand", "Category", "Tag")}

OFTEN = 3  # shared baskets or sessions
# How high in a top list a product must be for that to be its reason.
TOP_PLACES, TOP_SHARE = 100, 0.1


@dataclass(frozen=True, eq=False)
class Reasons(Columns):
    """The explanation shown beside each row of some lists, as a code, a text template and a related product."""

    code: np.ndarray  # str: a key of DEFAULT_TEMPLATES
    template: np.ndarray  # str: the English wording, which may be more exact than the code's default
    product: np.ndarray  # str: the product that the reason refers to, or None

    @classmethod
    def plain(cls, code: np.ndarray, product: str | None = None) -> Self:
        """Make a reason for each code, with that code's default wording.

        `product` is the id of the related product, which is recorded wherever the wording mentions one.
        """
        template = [DEFAULT_TEMPLATES[one] for one in code]
        return cls(
            code, _object_array(template), _object_array([product if PRODUCT in one else None for one in template])
        )

    def texts(self, listed: np.ndarray, index: ProductIndex, templates: Mapping[str, str]) -> np.ndarray:
        """Render the reasons of the products `listed`, with the index's names and the shop's own `templates`."""
        about = np.where(self.product.astype(bool), self.product, listed)
        rows = index.products.find(about)
        names = np.where(rows < 0, about, index.names[rows])
        return _object_array(list(map(render, map(templates.get, self.code, self.template), names)))


@dataclass(frozen=True, eq=False)
class _Interactions(Columns):
    """Each person's distinct products, each with its strongest kind of event: view, cart or purchase.

    A person's rows run from the weakest and oldest interaction to the strongest and newest.
    """

    person: np.ndarray
    product: np.ndarray
    kind: np.ndarray

    @classmethod
    def of(cls, histories: Histories) -> "_Interactions":
        """Reduce histories to the strongest, and then latest, event of each person and product."""
        events = histories.events
        strongest_first = np.lexsort((events.time, events.kind, events.person))[::-1]
        _, first = np.unique(_key(events.person, events.product)[strongest_first], return_index=True)
        rows = strongest_first[np.sort(first)][::-1]
        return cls(events.person[rows], events.product[rows], events.kind[rows])


# A finder takes rows, as their people and their products' rows in the index. It returns the positions of those that it
# can explain, and their reasons.
Found = tuple[np.ndarray, Reasons]
Finder = Callable[[np.ndarray, np.ndarray, _Interactions, ProductIndex], Found]


def find_reasons(lists: Lists, histories: Histories, index: ProductIndex) -> Reasons:
    """Return a reason for each row of the lists.

    A row that came from a top list has that as its reason. Any other gets the first that applies of: the person's own
    event, a link to a product in their history, a shared attribute, and the product's popularity.
    """
    fallback = np.isin(lists.source, ("trending", "best_seller", "catalogue"))
    reasons = Reasons.plain(np.where(fallback, lists.source, "catalogue"))
    product = index.products.rows_of(lists.products)[lists.product]
    interactions = _Interactions.of(histories.reindex(index.products))
    # Published links come before deeper ones, because `explain` can show their edges.
    published = [partial(_explain_by_link, source, links) for source, links in index.published.items()]
    deeper = [partial(_explain_by_link, source, getattr(index, source)) for source in ("bought_with", "viewed_with")]
    finders: list[Finder] = [_explain_by_own_event, *published, _explain_by_attribute, *deeper, _explain_by_popularity]
    unexplained = np.flatnonzero(~fallback & (product >= 0))
    for finder in finders:
        if not len(unexplained):
            break
        explained, found = finder(lists.person[unexplained], product[unexplained], interactions, index)
        rows = unexplained[explained]
        reasons.code[rows], reasons.template[rows], reasons.product[rows] = found.code, found.template, found.product
        unexplained = np.delete(unexplained, explained)
        still_needed = np.bincount(lists.person[unexplained], minlength=len(histories)) > 0
        interactions = interactions[still_needed[interactions.person]]
    return reasons


def reason_of(history: Histories, product: str, index: ProductIndex) -> Reasons:
    """Find the one reason that a product would have on one person's list."""
    first = np.zeros(1, np.int64)
    row = Lists(history.people, Ids([product]), first, first, np.zeros(1), _object_array([PERSONAL]))
    return find_reasons(row, history, index)


def reason_for(history: Histories, product: str, index: ProductIndex) -> str:
    """Return, as English text, the reason that a product would have on one person's list."""
    return reason_of(history, product, index).texts(_object_array([product]), index, {})[0]


def times_bought(lists: Lists, histories: Histories) -> np.ndarray:
    """Count, for each row, its person's purchases of its product that were not refunded."""
    events = histories.reindex(lists.products).events
    bought = np.sort(_key(events.person, events.product)[events.kind == PURCHASE])
    keys = _key(lists.person, lists.product)
    return np.searchsorted(bought, keys, "right") - np.searchsorted(bought, keys)


def _explain_by_own_event(
    person: np.ndarray, product: np.ndarray, interactions: _Interactions, index: ProductIndex
) -> Found:
    """Find the pairs whose person has viewed, carted or bought the product. Return their positions and reasons."""
    rows, found = _join(_key(person, product), _key(interactions.person, interactions.product))
    return rows, Reasons.plain(OWN_EVENT_CODES[interactions.kind[found]])


def _explain_by_link(
    source: str, links: Links, person: np.ndarray, product: np.ndarray, interactions: _Interactions, index: ProductIndex
) -> Found:
    """Explain each product by its strongest link, in either direction, with a product of the person's history.

    Returns the positions of the pairs that have such a link, and their reasons. `source` is "bought_with",
    "viewed_with" or "similar", and becomes the reason's code.
    """
    # Links from the history to the listed product.
    outgoing, origin = links.of(interactions.product)
    keys = _key(interactions.person[origin], outgoing.target)
    forward_rows, forward_links = _join(_key(person, product), keys, outgoing.score)
    # Links from the listed product to the history.
    incoming, row_of_link = links.of(product)
    keys = _key(person[row_of_link], incoming.target)
    backward_links, target = _join(keys, _key(interactions.person, interactions.product))

    row = np.concatenate([forward_rows, row_of_link[backward_links]])
    interaction = np.concatenate([origin[forward_links], target])
    matched = Links.joined([outgoing[forward_links], incoming[backward_links]])
    strongest_first = np.argsort(-matched.score, kind="stable")
    rows, first = np.unique(row[strongest_first], return_index=True)
    best = strongest_first[first]

    wordings = _object_array([DEFAULT_TEMPLATES[source], f"often {DEFAULT_TEMPLATES[source]}"])
    template = wordings[(matched.shared[best] >= OFTEN).astype(int)]
    return rows, _reasons_citing(np.full(len(rows), source, object), template, interactions[interaction[best]], index)


def _explain_by_attribute(
    person: np.ndarray, product: np.ndarray, interactions: _Interactions, index: ProductIndex
) -> Found:
    """Explain each product by the rarest attribute that it shares with a product of the person's history.

    Returns the positions of the pairs that share one, and their reasons.
    """
    of_history, interaction = index.attributes.of(interactions.product)
    of_listed, row = index.attributes.of(product)  # each product's rarest first
    keys = _key(interactions.person[interaction], of_history.target)
    shared, found = _join(_key(person[row], of_listed.target), keys)
    rows, rarest = np.unique(row[shared], return_index=True)
    phrases = index.phrases[of_listed.target[shared[rarest]]]
    code = _object_array([ATTRIBUTE_CODES.get(phrase.partition(" ")[0], "same_attribute") for phrase in phrases])
    return rows, _reasons_citing(code, phrases + f", like {PRODUCT}", interactions[interaction[found[rarest]]], index)


def _explain_by_popularity(
    person: np.ndarray, product: np.ndarray, interactions: _Interactions, index: ProductIndex
) -> Found:
    """Explain each product by its popularity. This always applies, so it returns all positions and their reasons."""
    code = np.full(len(product), "catalogue", object)
    code[index.popularity[product] > 0] = "viewed_by_others"
    code[index.buyers[product] > 0] = "bought_by_others"
    places = min(TOP_PLACES, int(TOP_SHARE * len(index.products)))
    for source, top_list in reversed(index.top_lists.items()):
        code[np.isin(product, index.products.rows_of(top_list.products)[:places])] = source
    return np.arange(len(product)), Reasons.plain(code)


def _reasons_citing(
    code: np.ndarray, template: np.ndarray, interactions: _Interactions, index: ProductIndex
) -> Reasons:
    """Make reasons that refer to these interactions' products, and say what the person did with them."""
    return Reasons(code, template + CLAUSES[interactions.kind], index.products[interactions.product])


def _object_array(values: list[Any]) -> np.ndarray:
    return np.array(values, object)


def _key(person: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Pack pairs of row numbers into one integer each."""
    return person.astype(np.int64) << 32 | other


def _join(wanted: np.ndarray, keys: np.ndarray, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Sort-merge join: return the positions in `wanted` whose value occurs in `keys`, and its position there.

    Of several occurrences it takes the one with the highest `weight`, or else the last.
    """
    ordered = np.append(np.sort(wanted), -1)
    hits = np.flatnonzero(ordered[np.searchsorted(ordered[:-1], keys)] == keys)
    hits = hits[np.lexsort((hits if weight is None else weight[hits], keys[hits]))]
    last = np.searchsorted(keys[hits], wanted, "right") - 1
    found = np.flatnonzero(np.append(keys[hits], -1)[last] == wanted)
    return found, hits[last[found]]
