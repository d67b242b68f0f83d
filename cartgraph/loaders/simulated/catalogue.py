"""The simulated catalogue: aisles of shelves of products, a few of them popular and most of them not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cartgraph.loaders.simulated import words

SHELF = len(words.COLOURS)
SOLD_OUT = 0.03


@dataclass(frozen=True)
class SimulatedCatalogue:
    """Products in order of aisle and shelf, so that any aisle or shelf is a range of rows."""

    table: pd.DataFrame
    aisle: np.ndarray  # each product's first and past-the-last row of its aisle: (products, 2)
    shelf: np.ndarray  # the same for its shelf
    complement: np.ndarray  # the row of what goes with each product
    runs_out: np.ndarray  # bool
    attention: np.ndarray  # the running total of popularity, from 0: (products + 1,)

    def draw(self, random: np.random.Generator, ranges: np.ndarray) -> np.ndarray:
        """One product from each range of rows, by popularity."""
        low, high = self.attention[ranges].T
        rows = np.searchsorted(self.attention, low + random.random(len(ranges)) * (high - low), side="right") - 1
        return np.minimum(rows, ranges[:, 1] - 1)

    def draw_any(self, random: np.random.Generator, count: int) -> np.ndarray:
        return self.draw(random, np.broadcast_to([0, len(self.table)], (count, 2)))


def make_catalogue(random: np.random.Generator, products: int, skew: float) -> SimulatedCatalogue:
    aisle = np.sort(np.arange(products) % len(words.AISLES))
    aisle_rows = _ranges(aisle)
    place = np.arange(products) - aisle_rows[:, 0]
    # The product in the same place of the paired aisle has the same style and brand.
    paired = np.searchsorted(aisle, aisle ^ 1) + place
    complement = np.minimum(paired, np.searchsorted(aisle, aisle ^ 1, side="right") - 1)
    about = pd.DataFrame(words.AISLES).iloc[aisle].reset_index(drop=True)
    return SimulatedCatalogue(
        table=_table(random, about, collection=place // SHELF + aisle // 2, place=place),
        aisle=aisle_rows,
        shelf=_ranges(aisle * products + place // SHELF),
        complement=complement,
        runs_out=about["runs_out"].to_numpy(),
        attention=np.append(0, np.cumsum((1.0 + random.permutation(products)) ** -skew)),
    )


def _ranges(group: np.ndarray) -> np.ndarray:
    return np.column_stack([np.searchsorted(group, group, side=side) for side in ("left", "right")])


def _table(random: np.random.Generator, about: pd.DataFrame, collection: np.ndarray, place: np.ndarray) -> pd.DataFrame:
    def cycle(choices: tuple[str, ...], at: np.ndarray) -> pd.Series:
        return pd.Series(np.array(choices)[at % len(choices)])

    style = cycle(words.STYLES, collection)
    variant = cycle(words.BLENDS, place).where(about["runs_out"], cycle(words.COLOURS, place))
    series = place // (SHELF * len(words.STYLES))  # a large catalogue uses each style many times
    number = (" No. " + pd.Series(series + 1).astype(str)).where(series > 0, "")
    return pd.DataFrame(
        {
            "product_id": "P" + pd.Series(np.arange(len(place)) + 1).astype(str),
            "name": style + " " + variant + " " + about["product"] + number,
            "category": about["department"] + " > " + about["name"],
            "brand": cycle(words.BRAND_STARTS, collection) + cycle(words.BRAND_ENDS, collection),
            "tags": style.str.lower() + ", " + variant.str.lower(),
            "price": (np.ceil(about["price"] * random.lognormal(0, 0.3, len(place))) - 0.05).round(2),
            "available": random.random(len(place)) > SOLD_OUT,
        }
    )
