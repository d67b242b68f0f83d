"""Set operations on pairs of a person and a product."""

from typing import Any

import numpy as np

from cartgraph.core.data.array_ops import is_in
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs


def take(pairs: Pairs, rows: Any) -> Pairs:
    return Pairs(pairs.people, pairs.products, pairs.person[rows], pairs.product[rows])


def among(pairs: Pairs, others: Pairs) -> np.ndarray:
    """Whether each pair is one of the others."""
    person, product = others.known_in(pairs.people, pairs.products)
    width = len(pairs.products)
    return is_in(pairs.person * width + pairs.product, person * width + product)


def joined(*parts: Pairs) -> Pairs:
    """One after the other."""
    people = np.concatenate([part.people[part.person] for part in parts])
    return Pairs.from_ids(people, np.concatenate([part.products[part.product] for part in parts]))


def compact(pairs: Pairs) -> Pairs:
    """The same pairs, whose `people` are only those who have one."""
    rows, person = np.unique(pairs.person, return_inverse=True)
    return Pairs(Ids(pairs.people[rows]), pairs.products, person, pairs.product)


def without(pairs: Pairs, others: Pairs) -> Pairs:
    return take(pairs, ~among(pairs, others))


def as_histories(pairs: Pairs) -> Histories:
    """Each pair as one undated purchase."""
    return Histories.from_frame(pairs.frame())
