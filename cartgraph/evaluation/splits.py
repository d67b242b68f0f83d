"""Train/test splits of a graph: by date, at random, per customer, or from a given test set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cartgraph.core.data.array_ops import rank_in_group, unique_sorted
from cartgraph.core.data.clock import robust_now
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import InputError
from cartgraph.core.times import to_datetime
from cartgraph.core.vocabulary import DAY, EVENT_NAMES, UNDATED
from cartgraph.evaluation import pairs

METHODS = ("date", "random", "customer")
# With no date given, the test is the last four weeks, or the last fifth of the purchases if that is shorter.
TEST_WINDOW, MAX_TEST_SHARE = 28 * DAY, 0.2


class NothingToTest(InputError):
    """Raised when a split leaves no training events, or no held-out events to test on."""


@dataclass(frozen=True, eq=False)
class Split:
    """A training graph and the events that were held out of it."""

    description: str
    train: Graph
    test: Histories  # every event kept back for the test
    targets: Pairs  # the held-out pairs that a list should find
    repeats: bool  # whether a target can be a product that the customer touched in training
    validation: Histories | None = None

    def __post_init__(self) -> None:
        if not len(self.train.events):
            raise NothingToTest(f"The split ({self.description}) leaves nothing to learn from; choose another.")
        if not len(self.test.events):
            raise NothingToTest(f"The split ({self.description}) leaves nothing to test; choose another.")


def make_split(graph: Graph, method: str | None = None, cut: int | None = None, seed: int = 0) -> Split:
    """Split a graph into training and test data by `method`, which is "date", "random" or "customer".

    The default is by date, or per customer if the purchases have no distinct times. `cut` is the time of a date split,
    in milliseconds since the epoch.
    """
    if not len(graph.events):
        raise NothingToTest("There are no events to test on; load some with `cartgraph load events FILE`.")
    if method not in (None, *METHODS):
        raise InputError(f"There is no split called {method}; choose one of {', '.join(METHODS)}.")
    if cut is not None and method not in (None, "date"):
        raise InputError(f"The {method} split takes no date; leave out --cut or --split.")
    times = graph.target_events(graph.histories).events.time
    times = times[times != UNDATED]
    if method == "random":
        return at_random(graph, seed)
    if method == "customer" or (method is None and cut is None and len(unique_sorted(times)) < 2):
        return per_customer(graph, seed)
    if not len(times):
        raise NothingToTest("The purchases have no times, so no date divides them; use --split customer.")
    if cut is None:
        cut = int(
            max(
                robust_now(times) - TEST_WINDOW,
                np.quantile(times, 1 - MAX_TEST_SHARE, method="higher"),
                times.min() + 1,
            )
        )
    return at_date(graph, cut)


def at_date(graph: Graph, cut: int) -> Split:
    """A temporal split: train on everything before `cut`, and find what the customers known by then buy afterwards."""
    train, test = graph.before(cut), graph.histories.where(graph.events.time >= cut)
    when = to_datetime(cut)
    return Split(
        f"at {when:%Y-%m-%d %H:%M} UTC",
        train,
        test,
        _of_known_customers(_target_pairs(test, graph), train),
        repeats=True,
    )


def at_random(graph: Graph, seed: int) -> Split:
    """The NACF paper's split: purchased pairs go to training, validation and test at random, as 6:2:2."""
    bought = _target_pairs(graph.histories, graph)
    place = np.random.default_rng(seed).permutation(len(bought))
    fifth = len(bought) // 5
    validation = pairs.take(bought, (place >= fifth) & (place < 2 * fifth))
    return _hold_out_pairs("6:2:2 at random", graph, pairs.take(bought, place < fifth), validation)


def per_customer(graph: Graph, seed: int) -> Split:
    """The KCF paper's split: a random 30% of each customer's purchased products, rounded, are held out."""
    bought = _target_pairs(graph.histories, graph)
    shuffled = pairs.take(bought, np.lexsort((np.random.default_rng(seed).random(len(bought)), bought.person)))
    person = shuffled.person
    held = rank_in_group(person) < (3 * np.bincount(person)[person] + 5) // 10
    return _hold_out_pairs("70/30 per customer", graph, pairs.take(shuffled, held))


def fixed(graph: Graph, test: Histories, validation: Histories | None = None) -> Split:
    """Use the given events as the test set, and remove any of them that the graph also holds from training.

    A test set that is exactly the graph's events from some time onwards is treated as a split at that date.
    """
    description, shared = "a given test set", _also_in(graph.histories, test)
    if not shared.any() and validation is None:
        targets = _of_known_customers(_target_pairs(test, graph), graph)
        return Split(description, graph, test, targets, bool(pairs.among(targets, graph.histories.pairs()).any()))
    if validation is None:
        cut = int(graph.events.time[shared].min())
        if cut != UNDATED and shared[graph.events.time >= cut].all() and shared.sum() >= len(test.events):
            return at_date(graph, cut)
    train = graph.without(pairs.joined(test.pairs(), *([validation.pairs()] if validation else [])))
    return Split(description, train, test, _target_pairs(test, graph), repeats=False, validation=validation)


def _target_pairs(histories: Histories, graph: Graph) -> Pairs:
    """The purchased pairs of `histories`, without those of guests, who never get a list."""
    found = graph.target_events(histories).pairs()
    guests = graph.customers.rows_of(found.people)
    return pairs.take(found, ~((guests >= 0) & graph.guest[guests])[found.person])


def _of_known_customers(targets: Pairs, train: Graph) -> Pairs:
    """Keep the targets of the customers who have a training event."""
    return pairs.take(targets, np.diff(train.histories.of(targets.people).starts)[targets.person] > 0)


def _hold_out_pairs(description: str, graph: Graph, test: Pairs, validation: Pairs | None = None) -> Split:
    """Return a split that removes the test and validation pairs from training.

    All of a pair's events are removed, since a view or cart event would leak the purchase.
    """
    everything = graph.histories
    touches = Pairs(everything.people, everything.products, everything.events.person, everything.events.product)
    train = graph.without(test if validation is None else pairs.joined(test, validation))
    set_aside = None if validation is None else everything.where(pairs.among(touches, validation))
    return Split(description, train, everything.where(pairs.among(touches, test)), test, False, set_aside)


def _also_in(histories: Histories, others: Histories) -> np.ndarray:
    """Return a mask of the events of `histories` that also occur in `others`."""
    ours, theirs = (pd.MultiIndex.from_frame(event_table(events)) for events in (histories, others))
    return ours.isin(theirs)


def event_table(histories: Histories) -> pd.DataFrame:
    """A table of the columns that identify an event, with times in milliseconds."""
    events = histories.events
    return pd.DataFrame(
        {
            "customer_id": histories.people[events.person],
            "product_id": histories.products[events.product],
            "event": np.array(EVENT_NAMES, object)[events.kind],
            "time": events.time,
        }
    )
