"""Set operations on pairs of a person and a product."""

from typing import Any

import numpy as np

from cartgraph.core.data.array_ops import is_in
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs


def take(pairs: Pairs, rows: Any) -> Pairs:
    """Select some of the pairs, by a mask or by row numbers."""
    return Pairs(pairs.people, pairs.products, pairs.person[rows], pairs.product[rows])


def among(pairs: Pairs, others: Pairs) -> np.ndarray:
    """Return a mask of the `pairs` that also occur in `others`, comparing by ids."""
    person, product = others.known_in(pairs.people, pairs.products)
    width = len(pairs.products)
    return is_in(pairs.person * width + pairs.product, person * width + product)


def joined(*parts: Pairs) -> Pairs:
    """Concatenate several sets of pairs."""
    people = np.concatenate([part.people[part.person] for part in parts])
    return Pairs.from_ids(people, np.concatenate([part.products[part.product] for part in parts]))


def compact(pairs: Pairs) -> Pairs:
    """Drop the people who have no pair from `pairs.people`, and renumber the rest."""
    rows, person = np.unique(pairs.person, return_inverse=True)
    return Pairs(Ids(pairs.people[rows]), pairs.products, person, pairs.product)


def without(pairs: Pairs, others: Pairs) -> Pairs:
    """Return the set difference: the `pairs` that do not occur in `others`."""
    return take(pairs, ~among(pairs, others))


def as_histories(pairs: Pairs) -> Histories:
    """Return histories in which each pair is one undated purchase."""
    return Histories.from_frame(pairs.frame())
