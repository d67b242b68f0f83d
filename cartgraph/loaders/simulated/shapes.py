"""The kinds of shop that can be simulated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    events_a_product: float  # sets the catalogue's default size
    skew: float  # the product of rank r draws attention in proportion to r ** -skew
    passers_by: float  # the share of people who view one product and leave
    visits: float  # the median for everyone else
    looks: float  # the mean number of products in a visit
    orders: float  # the share of visits that end in one
    reorders: float  # the share of looks that go to one of the person's staples
    staples: int  # how many a person has
    browsing: bool = True  # False for a till's log, which has purchases alone


SHAPES = {
    "boutique": Shape(40, skew=0.7, passers_by=0.55, visits=3, looks=3.5, orders=0.45, reorders=0.12, staples=2),
    # The proportions of a large site's click log: about two events a visitor, nearly all of them views.
    "marketplace": Shape(12, skew=0.92, passers_by=0.65, visits=1.2, looks=2.0, orders=0.025, reorders=0.01, staples=1),
    "grocer": Shape(
        14, skew=0.8, passers_by=0, visits=45, looks=10, orders=1, reorders=0.5, staples=60, browsing=False
    ),
}
