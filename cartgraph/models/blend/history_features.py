"""What a batch of histories says of each person, and of each product that they have touched."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartgraph.core.data.array_ops import find_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import CART, EVENT_WEIGHTS, PURCHASE, VIEW
from cartgraph.models.blend.signals import moments_since
from cartgraph.models.cooccurrence import visits


@dataclass(frozen=True)
class HistoryFeatures:
    person: np.ndarray  # the touched pairs, in order
    product: np.ndarray
    pairs: dict[str, np.ndarray]  # a value a touched pair
    people: dict[str, np.ndarray]  # a value a person

    @classmethod
    def of(cls, histories: Histories, now: int, statistics: dict[str, np.ndarray]) -> Self:
        events, width = histories.events, len(histories.products)
        keys, pair = np.unique(events.person * width + events.product, return_inverse=True)
        person, product = np.divmod(keys, width)
        ages, bought = histories.ages(now), events.kind == PURCHASE
        weights = np.asarray(EVENT_WEIGHTS)[events.kind]
        visit = visits(events)
        opens = np.zeros(len(events), bool)
        opens[np.unique(visit, return_index=True)[1]] = True
        visits_since = np.cumsum(opens)[histories.starts[events.person + 1] - 1] - np.cumsum(opens)

        def a_pair(values: np.ndarray) -> np.ndarray:
            return np.bincount(pair, values, len(keys))

        def a_person(values: np.ndarray, owner: np.ndarray = events.person) -> np.ndarray:
            return np.bincount(owner, values, len(histories))

        def mean(values: np.ndarray) -> np.ndarray:
            known = np.isfinite(values[events.product]) * (weights * np.exp2(-ages / 90) + 1e-9)
            return a_person(np.nan_to_num(values[events.product]) * known) / np.maximum(a_person(known), 1e-30)

        purchases, trips = a_pair(bought), a_person(opens)
        last_bought = _least(pair[bought], ages[bought], len(keys))
        interval = (-_least(pair[bought], -ages[bought], len(keys)) - last_bought) / np.maximum(purchases - 1, 1)
        strength = a_pair(weights * np.exp2(-ages / 60))
        pairs = {
            "purchases": purchases,
            "carts": a_pair(events.kind == CART),
            "views": a_pair(events.kind == VIEW),
            "strength 14": a_pair(weights * np.exp2(-ages / 14)),
            "strength 60": strength,
            "strength share": strength / np.maximum(a_person(strength, person), 1e-30)[person],
            "recent visits": a_pair(weights * 0.7**visits_since),
            "visit share": a_pair(weights) / trips[person],
            "visit share since first": a_pair(weights) / (1 - _least(pair, -visits_since, len(keys))),
            "days since touched": _least(pair, ages, len(keys)),
            "days since bought": last_bought,
            "moments since touched": _least(pair, moments_since(histories), len(keys)),
            "reorder interval": np.where(interval > 0, interval, np.nan),
            "overdue": last_bought / np.where(interval > 0, interval, np.nan),
            "units": a_pair(events.quantity * bought) / np.maximum(purchases, 1),
        }
        people = {
            "events": np.diff(histories.starts),
            "carts": a_person(events.kind == CART),
            "last kind": a_person(events.kind * (np.diff(events.person, append=-1) != 0)),
            "products": np.bincount(person, minlength=len(histories)),
            "visits": trips,
            "visits 30": a_person(opens * np.exp2(-ages / 30)),
            "idle": _least(events.person, ages, len(histories)),
            "tenure": -_least(events.person, -ages, len(histories)),
            "repeat rate": a_person(np.maximum(purchases - 1, 0), person) / (a_person(bought) + 1),
            "usual price": mean(statistics["price"]),
            "usual audience": mean(statistics["audience"]),
            "usual season": mean(statistics["season"]),
        }
        return cls(person, product, pairs, people)

    def rows(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Each pair's row among the touched ones, or -1."""
        return find_sorted(self.person << 32 | self.product, person << 32 | product)


def _least(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The least value in each group, or NaN."""
    found = np.full(size, np.nan)
    np.fmin.at(found, group, values.astype(float))
    return found
