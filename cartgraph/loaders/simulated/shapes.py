"""The kinds of shop that can be simulated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """The parameters of one kind of shop's traffic."""

    events_a_product: float  # sets the catalogue's default size
    zipf_exponent: float  # the product of rank r is drawn in proportion to r ** -zipf_exponent
    bounce_rate: float  # the share of people who view one product and leave
    visits: float  # the median for everyone else
    views: float  # the mean number of products in a visit
    conversion_rate: float  # the share of visits that end in an order
    reorder_rate: float  # the share of views that go to one of the person's staples
    staples: int  # how many products a person buys again and again
    has_views: bool = True  # False for a till's log, which has purchases alone


SHAPES = {
    "boutique": Shape(
        40, zipf_exponent=0.7, bounce_rate=0.55, visits=3, views=3.5, conversion_rate=0.45, reorder_rate=0.12, staples=2
    ),
    # The proportions of a large site's click log: about two events a visitor, nearly all of them views.
    "marketplace": Shape(
        12,
        zipf_exponent=0.92,
        bounce_rate=0.65,
        visits=1.2,
        views=2.0,
        conversion_rate=0.025,
        reorder_rate=0.01,
        staples=1,
    ),
    "grocer": Shape(
        14,
        zipf_exponent=0.8,
        bounce_rate=0,
        visits=45,
        views=10,
        conversion_rate=1,
        reorder_rate=0.5,
        staples=60,
        has_views=False,
    ),
}
