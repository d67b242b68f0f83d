"""What simulated people do: visit, look at what suits their taste, add what goes with it, and buy some of it."""

import numpy as np
import pandas as pd

from cartgraph.core.vocabulary import CART, PURCHASE, VIEW
from cartgraph.loaders.simulated.catalogue import SimulatedCatalogue
from cartgraph.loaders.simulated.shapes import Shape

FAVOURITES = 3
ERRAND_IS_A_FAVOURITE = 0.7
# Where a look goes: the errand's shelf, its aisle, or anywhere.
REACH = (0.55, 0.3, 0.15)
ADDS_A_COMPLEMENT = 0.3
TAKEN = 0.55  # of the looks in a visit that ends in an order
ABANDONED = 0.025  # of the other looks, those that get as far as the cart
SECONDS_A_LOOK = 45


def behave(
    random: np.random.Generator, catalogue: SimulatedCatalogue, shape: Shape, people: int, seconds: int
) -> pd.DataFrame:
    """The events of `people` new people over `seconds`, by person and visit. All columns are integers from 0."""
    passing = random.random(people) < shape.passers_by
    visits = np.where(passing, 1, np.maximum(random.lognormal(np.log(shape.visits), 0.8, people).round(), 1))
    visitor = np.repeat(np.arange(people), visits.astype(int))
    # Half were customers before the log begins, and the others arrive during it.
    arrival = np.maximum(random.uniform(-seconds, seconds, people), 0)
    start = random.uniform(np.where(passing, 0, arrival)[visitor], seconds).astype(np.int64)
    looks = np.where(passing[visitor], 1, random.geometric(1 / shape.looks, len(visitor)))
    visit = np.repeat(np.arange(len(visitor)), looks)
    step = np.arange(len(visit)) - (np.cumsum(looks) - looks)[visit]
    product, wanted = _products(random, catalogue, shape, visitor, visit, step)

    staying = ~passing[visitor]
    ordering = (staying & (random.random(len(visitor)) < shape.orders))[visit]
    bought = ordering & (wanted | (random.random(len(visit)) < TAKEN) | (not shape.browsing))
    bought &= ~pd.Index(visit * len(catalogue.table) + product).duplicated()
    carted = bought | (staying[visit] & (random.random(len(visit)) < ABANDONED))
    happens = np.column_stack([np.full(len(visit), shape.browsing), carted & shape.browsing, bought])
    look, column = np.nonzero(happens)
    kind = np.array([VIEW, CART, PURCHASE], np.int8)[column]

    # An order's lines share one time, after the visit's last look.
    after = np.where(kind == PURCHASE, looks[visit[look]], step[look] + (kind == CART) / 2) * SECONDS_A_LOOK
    several = (kind == PURCHASE) & catalogue.runs_out[product[look]]
    return pd.DataFrame(
        {
            "person": visitor[visit[look]].astype(np.int32),
            "visit": visit[look].astype(np.int32),
            "product": product[look].astype(np.int32),
            "kind": kind,
            "second": (start[visit[look]] + after).astype(np.int32),
            "quantity": np.where(several, random.geometric(0.6, len(look)), 1).astype(np.int16),
        }
    )


def _products(
    random: np.random.Generator,
    catalogue: SimulatedCatalogue,
    shape: Shape,
    visitor: np.ndarray,
    visit: np.ndarray,
    step: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each look's product, and whether it is a staple, which is what the person came for."""
    people, looks = visitor[-1] + 1, len(visit)
    favourites = catalogue.draw_any(random, people * FAVOURITES).reshape(people, FAVOURITES)
    errand = np.where(
        random.random(len(visitor)) < ERRAND_IS_A_FAVOURITE,
        favourites[visitor, random.integers(FAVOURITES, size=len(visitor))],
        catalogue.draw_any(random, len(visitor)),
    )[visit]
    reach = random.choice(len(REACH), (looks, 1), p=REACH)
    ranges = np.select(
        [reach == 0, reach == 1], [catalogue.shelf[errand], catalogue.aisle[errand]], [0, len(catalogue.table)]
    )
    product = np.where(step == 0, errand, catalogue.draw(random, ranges))

    follows = (step > 0) & (random.random(looks) < ADDS_A_COMPLEMENT)
    follows &= ~np.roll(follows, 1)
    product = np.where(follows, catalogue.complement[np.roll(product, 1)], product)

    # A staple is something that runs out, where the product drawn or its complement does.
    staples = catalogue.draw_any(random, people * shape.staples).reshape(people, shape.staples)
    staples = np.where(catalogue.runs_out[catalogue.complement[staples]], catalogue.complement[staples], staples)
    wanted = random.random(looks) < shape.reorders
    which = (random.random(looks) ** 2 * shape.staples).astype(int)  # some far more often than others
    return np.where(wanted, staples[visitor[visit], which], product), wanted
