"""Simulates shoppers: they visit, view products near their tastes, add complements, and buy some of what they view."""

import numpy as np
import pandas as pd

from cartgraph.core.vocabulary import CART, PURCHASE, VIEW
from cartgraph.loaders.simulated.catalogue import SimulatedCatalogue
from cartgraph.loaders.simulated.shapes import Shape

FAVOURITES_A_PERSON = 3
# Probabilities. A visit starts at an anchor product, and its other views are drawn from near that one.
ANCHOR_IS_A_FAVOURITE = 0.7
SAME_SHELF_AISLE_OR_ANYWHERE = (0.55, 0.3, 0.15)
NEXT_VIEW_IS_A_COMPLEMENT = 0.3
BOUGHT_IN_AN_ORDER = 0.55  # for each view of a visit that ends in an order
CARTED_AND_ABANDONED = 0.025  # for any other view
SECONDS_A_VIEW = 45


def simulate_events(
    rng: np.random.Generator, catalogue: SimulatedCatalogue, shape: Shape, people: int, seconds: int
) -> pd.DataFrame:
    """Simulate `people` new shoppers over a period of `seconds`, and return their events in order of person and visit.

    The columns are `person`, `visit`, `product`, `kind`, `second` and `quantity`, all of them integers.
    """
    # Visits. Half of the people were customers before the log begins, and the others arrive during it.
    bounces = rng.random(people) < shape.bounce_rate  # (people,)
    visit_counts = np.where(bounces, 1, np.maximum(rng.lognormal(np.log(shape.visits), 0.8, people).round(), 1))
    visitor = np.repeat(np.arange(people), visit_counts.astype(int))  # (visits,)
    arrival = np.maximum(rng.uniform(-seconds, seconds, people), 0)
    start = rng.uniform(np.where(bounces, 0, arrival)[visitor], seconds).astype(np.int64)  # (visits,)

    # Views.
    view_counts = np.where(bounces[visitor], 1, rng.geometric(1 / shape.views, len(visitor)))  # (visits,)
    visit = np.repeat(np.arange(len(visitor)), view_counts)  # (views,)
    step = np.arange(len(visit)) - (np.cumsum(view_counts) - view_counts)[visit]  # each view's place in its visit
    product, is_staple = _viewed_products(rng, catalogue, shape, visitor, visit, step)

    # Carts and purchases. A product is bought at most once in a visit.
    stays = ~bounces[visitor]  # (visits,)
    in_an_order = (stays & (rng.random(len(visitor)) < shape.conversion_rate))[visit]  # (views,)
    bought = in_an_order & (is_staple | (rng.random(len(visit)) < BOUGHT_IN_AN_ORDER) | (not shape.has_views))
    bought &= ~pd.Index(visit * len(catalogue.table) + product).duplicated()
    carted = bought | (stays[visit] & (rng.random(len(visit)) < CARTED_AND_ABANDONED))
    logged = np.column_stack([np.full(len(visit), shape.has_views), carted & shape.has_views, bought])  # (views, 3)
    view, column = np.nonzero(logged)  # (events,)
    kind = np.array([VIEW, CART, PURCHASE], np.int8)[column]

    # An order's lines share one time, after the visit's last view.
    elapsed = np.where(kind == PURCHASE, view_counts[visit[view]], step[view] + (kind == CART) / 2) * SECONDS_A_VIEW
    has_quantity = (kind == PURCHASE) & catalogue.is_consumable[product[view]]
    return pd.DataFrame(
        {
            "person": visitor[visit[view]].astype(np.int32),
            "visit": visit[view].astype(np.int32),
            "product": product[view].astype(np.int32),
            "kind": kind,
            "second": (start[visit[view]] + elapsed).astype(np.int32),
            "quantity": np.where(has_quantity, rng.geometric(0.6, len(view)), 1).astype(np.int16),
        }
    )


def _viewed_products(
    rng: np.random.Generator,
    catalogue: SimulatedCatalogue,
    shape: Shape,
    visitor: np.ndarray,
    visit: np.ndarray,
    step: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each view's product, and whether it is a staple: one that the person buys again and again.

    `visitor` is each visit's person, `visit` is each view's visit, and `step` is each view's position in its visit.
    """
    people, views = visitor[-1] + 1, len(visit)
    favourites = catalogue.sample_any(rng, people * FAVOURITES_A_PERSON).reshape(people, FAVOURITES_A_PERSON)
    anchor = np.where(
        rng.random(len(visitor)) < ANCHOR_IS_A_FAVOURITE,
        favourites[visitor, rng.integers(FAVOURITES_A_PERSON, size=len(visitor))],
        catalogue.sample_any(rng, len(visitor)),
    )[visit]  # (views,)
    scope = rng.choice(len(SAME_SHELF_AISLE_OR_ANYWHERE), (views, 1), p=SAME_SHELF_AISLE_OR_ANYWHERE)
    ranges = np.select(
        [scope == 0, scope == 1], [catalogue.shelf[anchor], catalogue.aisle[anchor]], [0, len(catalogue.table)]
    )  # (views, 2)
    product = np.where(step == 0, anchor, catalogue.sample(rng, ranges))

    is_complement = (step > 0) & (rng.random(views) < NEXT_VIEW_IS_A_COMPLEMENT)
    is_complement &= ~np.roll(is_complement, 1)
    product = np.where(is_complement, catalogue.complement[np.roll(product, 1)], product)

    # A staple is a consumable, wherever the product that was drawn or its complement is one.
    staples = catalogue.sample_any(rng, people * shape.staples).reshape(people, shape.staples)
    staples = np.where(catalogue.is_consumable[catalogue.complement[staples]], catalogue.complement[staples], staples)
    is_staple = rng.random(views) < shape.reorder_rate
    which = (rng.random(views) ** 2 * shape.staples).astype(int)  # some far more often than others
    return np.where(is_staple, staples[visitor[visit], which], product), is_staple
