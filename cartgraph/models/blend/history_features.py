"""The reranker's features of each person, and of each product in their history."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cartgraph.core.data.array_ops import find_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.core.vocabulary import CART, EVENT_WEIGHTS, PURCHASE, VIEW
from cartgraph.models.cooccurrence import visits


@dataclass(frozen=True)
class HistoryFeatures:
    """Frequency and recency features of one batch of histories."""

    person: np.ndarray  # the pairs of a person and a product that they touched, sorted
    product: np.ndarray
    of_pairs: dict[str, np.ndarray]  # each [pairs]
    of_people: dict[str, np.ndarray]  # each [people]

    @classmethod
    def of(cls, histories: Histories, now: int, product_features: dict[str, np.ndarray]) -> Self:
        """Compute the features, with ages measured at `now`."""
        events, width = histories.events, len(histories.products)
        keys, pair = np.unique(events.person * width + events.product, return_inverse=True)
        person, product = np.divmod(keys, width)

        # Each of these is [events].
        ages, bought = histories.ages(now), events.kind == PURCHASE
        weights = np.asarray(EVENT_WEIGHTS)[events.kind]
        opens_visit = np.zeros(len(events), bool)
        opens_visit[np.unique(visits(events), return_index=True)[1]] = True
        later_visits = np.cumsum(opens_visit)[histories.starts[events.person + 1] - 1] - np.cumsum(opens_visit)

        def pair_sum(values: np.ndarray) -> np.ndarray:
            """Sum per-event values for each pair of a person and a product."""
            return np.bincount(pair, values, len(keys))

        def person_sum(values: np.ndarray, owner: np.ndarray = events.person) -> np.ndarray:
            """Sum values for each person. `owner` has each value's person, which by default is each event's."""
            return np.bincount(owner, values, len(histories))

        def person_mean(feature: str) -> np.ndarray:
            """Return the recency-weighted mean of a product feature over each person's events."""
            values = product_features[feature][events.product]
            known = np.isfinite(values) * (weights * np.exp2(-ages / 90) + 1e-9)
            return person_sum(np.nan_to_num(values) * known) / np.maximum(person_sum(known), 1e-30)

        purchases, visit_count = pair_sum(bought), person_sum(opens_visit)
        last_bought, first_bought = (
            sign * _group_min(pair[bought], sign * ages[bought], len(keys)) for sign in (1, -1)
        )
        interval = (first_bought - last_bought) / np.maximum(purchases - 1, 1)
        interval[~(interval > 0)] = np.nan
        strength = pair_sum(weights * np.exp2(-ages / 60))
        of_pairs = {
            "own": np.ones(len(keys)),
            "purchases": purchases,
            "carts": pair_sum(events.kind == CART),
            "views": pair_sum(events.kind == VIEW),
            "strength 14": pair_sum(weights * np.exp2(-ages / 14)),
            "strength 60": strength,
            "strength share": strength / np.maximum(person_sum(strength, person), 1e-30)[person],
            "recent visits": pair_sum(weights * 0.7**later_visits),
            "visit share": pair_sum(weights) / visit_count[person],
            "visit share since first": pair_sum(weights) / (1 - _group_min(pair, -later_visits, len(keys))),
            "days since touched": _group_min(pair, ages, len(keys)),
            "days since bought": last_bought,
            "position": _group_min(pair, positions(histories), len(keys)),
            "reorder interval": interval,
            "overdue": last_bought / interval,
            "units": pair_sum(events.quantity * bought) / np.maximum(purchases, 1),
        }
        of_people = {
            "events": np.diff(histories.starts),
            "carts": person_sum(events.kind == CART),
            "last kind": person_sum(events.kind * (np.diff(events.person, append=-1) != 0)),
            "products": np.bincount(person, minlength=len(histories)),
            "visits": visit_count,
            "visits 30": person_sum(opens_visit * np.exp2(-ages / 30)),
            "idle": _group_min(events.person, ages, len(histories)),
            "tenure": -_group_min(events.person, -ages, len(histories)),
            "repeat rate": person_sum(np.maximum(purchases - 1, 0), person) / (person_sum(bought) + 1),
            "revisit rate": 1
            - np.bincount(person, minlength=len(histories)) / np.maximum(np.diff(histories.starts), 1),
            "usual price": person_mean("price"),
            "usual audience": person_mean("audience"),
            "usual season": person_mean("season"),
        }
        return cls(person, product, of_pairs, of_people)

    def rows(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return each pair's row in `of_pairs`, or -1 if the person never touched the product."""
        return find_sorted(self.person << 32 | self.product, person << 32 | product)


def positions(histories: Histories) -> np.ndarray:
    """Return each event's place in its history, from 0 for the newest. Events of one time share a place."""
    events = histories.events
    moment = np.cumsum((np.diff(events.time, prepend=0) != 0) | (np.diff(events.person, prepend=-1) != 0))
    return moment[histories.starts[events.person + 1] - 1] - moment


def _group_min(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """Return the least value in each of `size` groups, or NaN for an empty one."""
    least = np.full(size, np.nan)
    np.fmin.at(least, group, values.astype(float))
    return least
