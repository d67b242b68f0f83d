"""The simulated catalogue: aisles of shelves of products, a few of them popular and most of them not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cartgraph.loaders.simulated import words

SHELF_SIZE = len(words.COLOURS)
SOLD_OUT = 0.03


@dataclass(frozen=True)
class SimulatedCatalogue:
    """The simulated products, sorted by aisle and shelf so that each aisle or shelf is a range of rows.

    An aisle is a category, and a shelf is a few of its products that share a style and a brand.
    """

    table: pd.DataFrame
    aisle: np.ndarray  # each product's first and past-the-last row of its aisle: (products, 2)
    shelf: np.ndarray  # the same for its shelf
    complement: np.ndarray  # the row of what goes with each product
    is_consumable: np.ndarray  # bool
    cumulative_popularity: np.ndarray  # the running total of popularity, from 0: (products + 1,)

    def sample(self, rng: np.random.Generator, ranges: np.ndarray) -> np.ndarray:
        """Sample one product from each range of rows in proportion to popularity, by inverse transform sampling."""
        low, high = self.cumulative_popularity[ranges].T
        rows = (
            np.searchsorted(self.cumulative_popularity, low + rng.random(len(ranges)) * (high - low), side="right") - 1
        )
        return np.minimum(rows, ranges[:, 1] - 1)

    def sample_any(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Sample `count` product rows from the whole catalogue, in proportion to popularity."""
        return self.sample(rng, np.broadcast_to([0, len(self.table)], (count, 2)))


def make_catalogue(rng: np.random.Generator, products: int, zipf_exponent: float) -> SimulatedCatalogue:
    """Return a catalogue whose popularity follows Zipf's law, with the ranks in a random order."""
    aisle = np.sort(np.arange(products) % len(words.AISLES))
    aisle_rows = _ranges(aisle)
    place = np.arange(products) - aisle_rows[:, 0]
    # The product in the same place of the paired aisle has the same style and brand.
    paired = np.searchsorted(aisle, aisle ^ 1) + place
    complement = np.minimum(paired, np.searchsorted(aisle, aisle ^ 1, side="right") - 1)
    aisles = pd.DataFrame(words.AISLES).iloc[aisle].reset_index(drop=True)
    return SimulatedCatalogue(
        table=_table(rng, aisles, collection=place // SHELF_SIZE + aisle // 2, place=place),
        aisle=aisle_rows,
        shelf=_ranges(aisle * products + place // SHELF_SIZE),
        complement=complement,
        is_consumable=aisles["is_consumable"].to_numpy(),
        cumulative_popularity=np.append(0, np.cumsum((1.0 + rng.permutation(products)) ** -zipf_exponent)),
    )


def _ranges(group: np.ndarray) -> np.ndarray:
    """For sorted group numbers, return each row's first and past-the-last row of its group: (rows, 2)."""
    return np.column_stack([np.searchsorted(group, group, side=side) for side in ("left", "right")])


def _table(rng: np.random.Generator, aisles: pd.DataFrame, collection: np.ndarray, place: np.ndarray) -> pd.DataFrame:
    """Return the products' names, categories, brands, tags, prices and stock, as a catalogue file would give them.

    For each product, `aisles` has its category's details, `collection` is a number that picks its style and brand, and
    `place` is its position in its category.
    """

    def cycle(choices: tuple[str, ...], at: np.ndarray) -> pd.Series:
        """Return the choice at each index, wrapping around at the end."""
        return pd.Series(np.array(choices)[at % len(choices)])

    style = cycle(words.STYLES, collection)
    variant = cycle(words.BLENDS, place).where(aisles["is_consumable"], cycle(words.COLOURS, place))
    series = place // (SHELF_SIZE * len(words.STYLES))  # a large catalogue uses each style many times
    number = (" No. " + pd.Series(series + 1).astype(str)).where(series > 0, "")
    return pd.DataFrame(
        {
            "product_id": "P" + pd.Series(np.arange(len(place)) + 1).astype(str),
            "name": style + " " + variant + " " + aisles["product"] + number,
            "category": aisles["department"] + " > " + aisles["name"],
            "brand": cycle(words.BRAND_STARTS, collection) + cycle(words.BRAND_ENDS, collection),
            "tags": style.str.lower() + ", " + variant.str.lower(),
            "price": (np.ceil(aisles["price"] * rng.lognormal(0, 0.3, len(place))) - 0.05).round(2),
            "available": rng.random(len(place)) > SOLD_OUT,
        }
    )
