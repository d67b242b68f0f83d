"""Small graphs for the tests of models and of their evaluation."""

import numpy as np
import pandas as pd

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.vocabulary import DAY
from cartgraph.models.registry import make_model

COLUMNS = ["customer_id", "product_id", "event", "time", "session_id"]


def events(*lines):
    """From lines such as "ann tea view 3 s1": the event, its day and its session are optional."""
    frame = pd.DataFrame([dict(zip(COLUMNS, line.split(), strict=False)) for line in lines])
    if "event" in frame:
        frame["event"] = frame["event"].fillna("purchase")
    if "time" in frame:
        frame["time"] = (frame["time"].astype(float) * DAY).round().astype("Int64")
    return frame


def triples(label, predicate, kind, objects):
    rows = [(label, subject, predicate, kind, object) for subject, object in objects.items()]
    return pd.DataFrame(rows, columns=TRIPLE_COLUMNS)


def random_events(seed, size=400, customers=30, products=24, days=(0, 100)):
    """Customer `c7` mostly takes the products whose number leaves the same remainder by three."""
    rng = np.random.default_rng(seed)
    person, day = rng.integers(customers, size=size), rng.integers(days[0] // 10, days[1] // 10, size) * 10
    taste = np.where(rng.random(size) < 0.9, person, rng.integers(3, size=size)) % 3
    return pd.DataFrame(
        {
            "customer_id": [f"c{row}" for row in person],
            "product_id": [f"p{row}" for row in 3 * rng.integers(products // 3, size=size) + taste],
            "event": rng.choice(["view", "cart", "purchase"], size, p=[0.3, 0.1, 0.6]),
            "time": day * DAY + rng.integers(DAY, size=size),
            "session_id": [f"s{who}-{when}" for who, when in zip(person, day, strict=True)],
        }
    )


def shop(log):
    """The log with a catalogue, categories and segments. The product `unsold` has no event."""
    ids = [*(f"p{row}" for row in range(24)), "unsold"]
    facts = [
        triples("Product", "IN_CATEGORY", "Category", {id: f"aisle {row % 6}" for row, id in enumerate(ids)}),
        triples("Customer", "IN_SEGMENT", "Segment", {f"c{row}": f"age {row % 2}" for row in range(10)}),
    ]
    return Graph.from_frames(log, pd.DataFrame({"product_id": ids}), pd.concat(facts))


def fitted(name, graph, **settings):
    model = make_model(name, settings)
    model.fit(graph, FitOptions())
    return model


def scores(model, *lines):
    """One person's score for each product, by id."""
    history = Histories.from_frame(events(*lines)).reindex(model.products)
    return dict(zip(model.products, np.asarray(model.scores(history))[0].tolist(), strict=True))


def order(model, *lines):
    found = scores(model, *lines)
    return sorted(found, key=found.get, reverse=True)
