"""Ways to divide a graph into what a model may learn from and what it must find."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cartgraph.core.data.array_ops import rank_in_group, unique_sorted
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import InputError
from cartgraph.core.times import to_datetime
from cartgraph.core.vocabulary import DAY, EVENT_NAMES, UNDATED
from cartgraph.evaluation import pairs

METHODS = ("date", "random", "customer")
# With no date given, the test is the last four weeks, or the last fifth of the purchases if that is shorter.
WINDOW, LAST_SHARE = 28 * DAY, 0.2


class NothingToTest(InputError):
    """A split leaves no event to learn from, or no answer to find."""


@dataclass(frozen=True, eq=False)
class Split:
    description: str
    train: Graph
    test: Histories  # every event kept back for the test
    answers: Pairs  # those that a list should hold
    repeats: bool  # whether an answer can be a product that the customer touched in training
    validation: Histories | None = None

    def __post_init__(self) -> None:
        if not len(self.train.events):
            raise NothingToTest(f"The split ({self.description}) leaves nothing to learn from; choose another.")
        if not len(self.answers):
            raise NothingToTest(
                f"The split ({self.description}) leaves nothing to test, for no known customer has a held-out "
                "purchase; choose another, or load more events."
            )


def make_split(graph: Graph, method: str | None = None, cut: int | None = None, seed: int = 0) -> Split:
    """By default at a date, and per customer when the log's times do not tell events apart."""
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
        cut = int(max(times.max() - WINDOW, np.quantile(times, 1 - LAST_SHARE, method="higher"), times.min() + 1))
    return at_date(graph, cut)


def at_date(graph: Graph, cut: int) -> Split:
    """Learn from everything before `cut`, and find what the customers known by then buy afterwards."""
    train, test = graph.before(cut), graph.histories.where(graph.events.time >= cut)
    when = to_datetime(cut)
    return Split(f"at {when:%Y-%m-%d %H:%M} UTC", train, test, _of_known(_answers(test, graph), train), repeats=True)


def at_random(graph: Graph, seed: int) -> Split:
    """NACF's split: the bought pairs go to training, validation and test as 6:2:2."""
    bought = _answers(graph.histories, graph)
    place = np.random.default_rng(seed).permutation(len(bought))
    fifth = len(bought) // 5
    validation = pairs.take(bought, (place >= fifth) & (place < 2 * fifth))
    return _hiding("6:2:2 at random", graph, pairs.take(bought, place < fifth), validation)


def per_customer(graph: Graph, seed: int) -> Split:
    """KCF's split: 30% of each customer's bought products, rounded, are the test."""
    bought = _answers(graph.histories, graph)
    shuffled = pairs.take(bought, np.lexsort((np.random.default_rng(seed).random(len(bought)), bought.person)))
    person = shuffled.person
    held = rank_in_group(person) < (3 * np.bincount(person)[person] + 5) // 10
    return _hiding("70/30 per customer", graph, pairs.take(shuffled, held))


def fixed(graph: Graph, test: Histories, validation: Histories | None = None) -> Split:
    """Test on the given events. Any of them that the graph holds too are hidden from training."""
    description, shared = "a given test set", _shared(graph.histories, test)
    if not shared.any() and validation is None:
        answers = _of_known(_answers(test, graph), graph)
        return Split(description, graph, test, answers, bool(pairs.among(answers, graph.histories.pairs()).any()))
    if validation is None:
        cut = int(graph.events.time[shared].min())
        if cut != UNDATED and shared[graph.events.time >= cut].all() and shared.sum() >= len(test.events):
            return at_date(graph, cut)
    train = graph.without(pairs.joined(test.pairs(), *([validation.pairs()] if validation else [])))
    return Split(description, train, test, _answers(test, graph), repeats=False, validation=validation)


def _answers(histories: Histories, graph: Graph) -> Pairs:
    """Guests get no list, so they have no answers."""
    found = graph.target_events(histories).pairs()
    guests = graph.customers.rows_of(found.people)
    return pairs.take(found, ~((guests >= 0) & graph.guest[guests])[found.person])


def _of_known(answers: Pairs, train: Graph) -> Pairs:
    return pairs.take(answers, np.diff(train.histories.of(answers.people).starts)[answers.person] > 0)


def _hiding(description: str, graph: Graph, test: Pairs, validation: Pairs | None = None) -> Split:
    """A held-out pair takes its views and carts with it, for they would give the purchase away."""
    everything = graph.histories
    touches = Pairs(everything.people, everything.products, everything.events.person, everything.events.product)
    train = graph.without(test if validation is None else pairs.joined(test, validation))
    set_aside = None if validation is None else everything.where(pairs.among(touches, validation))
    return Split(description, train, everything.where(pairs.among(touches, test)), test, False, set_aside)


def _shared(histories: Histories, others: Histories) -> np.ndarray:
    """Which events occur among the others too."""
    ours, theirs = (pd.MultiIndex.from_frame(event_table(events)) for events in (histories, others))
    return ours.isin(theirs)


def event_table(histories: Histories) -> pd.DataFrame:
    """What tells one event from another, in the plain columns, with times in milliseconds."""
    events = histories.events
    return pd.DataFrame(
        {
            "customer_id": histories.people[events.person],
            "product_id": histories.products[events.product],
            "event": np.array(EVENT_NAMES, object)[events.kind],
            "time": events.time,
        }
    )
