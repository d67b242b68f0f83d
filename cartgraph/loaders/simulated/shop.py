"""Puts a simulated catalogue and its people together, as the three files that a real shop would export."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import EVENT_NAMES, PURCHASE
from cartgraph.loaders.simulated import words
from cartgraph.loaders.simulated.behaviour import simulate_events
from cartgraph.loaders.simulated.catalogue import SimulatedCatalogue, make_catalogue
from cartgraph.loaders.simulated.shapes import SHAPES, Shape

OPENS = datetime(2025, 1, 1, tzinfo=UTC)
FEWEST_PRODUCTS = 2 * len(words.AISLES)
EVENTS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class SimulatedShop:
    """A simulated shop's catalogue, customers and events, as tables in the plain input columns."""

    products: pd.DataFrame
    customers: pd.DataFrame  # those who bought; a shop knows nothing about the others
    log: pd.DataFrame  # the events in order of time, as small integers: text would take five times the memory

    @property
    def events(self) -> pd.DataFrame:
        """All the events, in the plain input columns."""
        return self._as_input_columns(self.log).to_pandas()

    @property
    def purchases(self) -> pd.DataFrame:
        """Only the purchases, in the plain input columns."""
        return self._as_input_columns(self.log[self.log["kind"] == PURCHASE]).to_pandas()

    def write(self, folder: Path) -> dict[str, Path]:
        """Write products.csv, customers.csv and events.csv, and return their paths by kind."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = {kind: folder / f"{kind}.csv" for kind in ("products", "customers", "events")}
        self.products.to_csv(paths["products"], index=False)
        self.customers.to_csv(paths["customers"], index=False)
        with csv.CSVWriter(paths["events"], self._as_input_columns(self.log[:1]).schema) as writer:
            for start in range(0, len(self.log), EVENTS_AT_ONCE):
                writer.write(self._as_input_columns(self.log[start : start + EVENTS_AT_ONCE]))
        return paths

    def _as_input_columns(self, log: pd.DataFrame) -> pa.Table:
        """Turn rows of `log` into the ids, names and times that an export has."""
        product = log["product"].to_numpy()
        return pa.table(
            {
                "customer_id": _ids("C", log["person"].to_numpy()),
                "product_id": _ids("P", product),
                "event": pa.array(EVENT_NAMES).take(log["kind"].to_numpy()),
                "time": pa.array(log["second"].to_numpy(np.int64) + int(OPENS.timestamp()), pa.timestamp("s", "UTC")),
                "session_id": _ids("S", log["visit"].to_numpy()),
                "price": self.products["price"].to_numpy()[product],
                "quantity": log["quantity"].to_numpy(),
            }
        )


def simulate(
    events: int = 20_000, seed: int = 0, shape: str = "boutique", products: int | None = None, days: int = 180
) -> SimulatedShop:
    """Return a shop with exactly `events` events. The same arguments give the same shop."""
    if shape not in SHAPES:
        raise InputError(f"There is no simulated shop called {shape!r}; choose from {', '.join(SHAPES)}.")
    if products is None:
        products = max(round(events / SHAPES[shape].events_a_product), FEWEST_PRODUCTS)
    if events < 1 or days < 1 or products < FEWEST_PRODUCTS:
        raise InputError(f"A simulated shop needs at least one event, one day and {FEWEST_PRODUCTS} products.")
    rng = np.random.default_rng(seed)
    catalogue = make_catalogue(rng, products, SHAPES[shape].zipf_exponent)
    log = _log(rng, catalogue, SHAPES[shape], events, days * 86_400)
    buyers = np.unique(log["person"].to_numpy()[log["kind"] == PURCHASE])
    customers = pd.DataFrame(
        {
            "customer_id": _ids("C", buyers).to_pandas(),
            "age": rng.triangular(18, 34, 85, len(buyers)).astype(int),
            "gender": rng.choice(["female", "male"], len(buyers)),
            "location": rng.choice(words.PLACES, len(buyers)),
        }
    )
    return SimulatedShop(catalogue.table, customers, log)


def _log(
    rng: np.random.Generator, catalogue: SimulatedCatalogue, shape: Shape, events: int, seconds: int
) -> pd.DataFrame:
    """Return a log of exactly `events` events in order of time, simulating batches of new people until it is full."""
    events_a_person = shape.bounce_rate + (1 - shape.bounce_rate) * shape.visits * shape.views  # an underestimate
    batches, first_ids = [], np.zeros(2, np.int32)
    while events > 0:
        people = int(min(events, EVENTS_AT_ONCE) / events_a_person) + 1
        batch = simulate_events(rng, catalogue, shape, people, seconds)[:events].copy()
        batch[["person", "visit"]] += first_ids
        first_ids = batch[["person", "visit"]].to_numpy()[-1] + 1
        batches.append(batch)
        events -= len(batch)
    return pd.concat(batches).sort_values("second", kind="stable", ignore_index=True)


def _ids(prefix: str, rows: np.ndarray) -> pa.Array:
    """Turn row numbers into ids such as "C1", counting from 1."""
    return pc.binary_join_element_wise(prefix, pa.array(rows + 1).cast(pa.string()), "")
