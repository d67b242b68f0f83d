"""The methods of `Shop` that give lists. Each imports its implementation when it is called.

Those that end in `_async` are for an event loop: concurrent calls share their reads of Neo4j, and their scoring.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Unpack

from cartgraph.shop.attribution.api import AttributionApi

if TYPE_CHECKING:
    import pandas as pd

    from cartgraph.shop.serving.explain import Explanation
    from cartgraph.shop.serving.page import Page
    from cartgraph.shop.serving.recommend import ListAnswer
    from cartgraph.shop.serving.requests import EventsLike, ListOptions, OneOrMany, PersonOptions, Table
    from cartgraph.shop.serving.service import ServingService

Rows = tuple[Sequence[str], Iterable[Sequence[Any]]]  # a table's columns and rows, for callers without pandas
DEFAULT_WEIGHT = 0.5


class ServingApi(AttributionApi):
    """The serving part of `Shop`. See docs/lists.md."""

    @cached_property
    def service(self) -> ServingService:
        """The open model and the caches that this shop's lists share."""
        from cartgraph.shop.serving.service import ServingService

        return ServingService(self)

    def recommend(
        self,
        customers: Table | OneOrMany | None = None,
        *,
        everyone: bool = False,
        visitors: Table | None = None,
        cart: OneOrMany | None = None,
        wide: bool = False,
        **options: Unpack[PersonOptions],
    ) -> pd.DataFrame:
        """Return a list for each person, with a reason and a source on every row.

        Name them in one way: `customers` (an id, ids, or a file or DataFrame with `customer_id`), `everyone`,
        `visitors` (a file or DataFrame of their events) or `cart` (products' ids). `wide` gives a row a person, for a
        mailing tool.

        `not_bought` leaves out what a person has bought, and `new_only` also what they viewed or carted. The filters
        are `category`, `brand`, `tag`, `where`, `min_price`, `max_price`, `only` and `exclude`. The caps are
        `per_category`, `max_repeats` and `max_similar`. `n` is the length, and `live` scores the list even if a stored
        one would do.
        """
        return _frame(
            self.recommend_rows(customers, everyone=everyone, visitors=visitors, cart=cart, wide=wide, **options)
        )

    def recommend_rows(
        self,
        customers: Table | OneOrMany | None = None,
        *,
        everyone: bool = False,
        visitors: Table | None = None,
        cart: OneOrMany | None = None,
        wide: bool = False,
        **options: Unpack[PersonOptions],
    ) -> Rows:
        """As `recommend`, but return the columns and a stream of rows."""
        from cartgraph.shop.serving.recommend import recommendation_table

        return recommendation_table(self.service, customers, everyone, visitors, cart, wide, options)

    async def recommend_async(
        self,
        customer: str | int | None = None,
        *,
        events: EventsLike | None = None,
        cart: OneOrMany | None = None,
        follow_aliases: bool = True,
        **options: Unpack[PersonOptions],
    ) -> ListAnswer:
        """Return the one list of a customer, a visitor's `events` or a `cart`. It takes `recommend`'s options.

        Without `live`, a customer gets their stored list if that is up to date, and is scored otherwise. If
        `follow_aliases` is False, an id that is only another customer's alias is treated as unknown.
        """
        from cartgraph.shop.serving.recommend import one_list

        return await one_list(self.service, customer, events, cart, follow_aliases, options)

    def similar(self, product: Table | OneOrMany, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """Return alternatives to a product. It takes `recommend`'s `n`, filters and caps.

        For a list of products, or a file or DataFrame with `product_id`, each row starts with `anchor_id`.
        """
        return _frame(self.related_rows("similar", product, **options))

    def together(self, product: Table | OneOrMany, **options: Unpack[ListOptions]) -> pd.DataFrame:
        """Return what is bought with a product. It takes the same as `similar`."""
        return _frame(self.related_rows("together", product, **options))

    def related_rows(
        self, kind: Literal["similar", "together"], product: Table | OneOrMany, **options: Unpack[ListOptions]
    ) -> Rows:
        """As `similar` or `together`, but return the columns and rows."""
        from cartgraph.shop.serving.related import related_table

        return related_table(self.service, kind, product, options)

    async def related_async(
        self, kind: Literal["similar", "together"], products: Sequence[str | int], **options: Unpack[ListOptions]
    ) -> dict[str, ListAnswer]:
        """Return each product's `similar` or `together` list. An unknown product is an error if it is the only one."""
        from cartgraph.shop.serving.related import related_lists

        return await related_lists(self.service, kind, products, options, strict=len(products) == 1)

    def page(
        self,
        placements: str | Sequence[str],
        *,
        customer: str | int | None = None,
        events: EventsLike | None = None,
        product: str | int | None = None,
        cart: OneOrMany | None = None,
        offset: int = 0,
        follow_aliases: bool = True,
        **options: Unpack[PersonOptions],
    ) -> Page:
        """Fill the `placements` (named slots for lists) of one page, with no product twice, and return the lists.

        None holds the page's own `product` or `cart`. `events` are the shopper's events that are not in the graph:
        products' ids, or mappings with `product_id`, `event` and `time`. `category` and the other options of
        `recommend` apply to every placement. `offset` skips rows, for paging. Unknown ids are passed over, and named in
        the result's `unknown`. If `follow_aliases` is False, a `customer` id that is only an alias is unknown.
        """
        from cartgraph.shop.serving.batching import run_blocking

        return run_blocking(
            self.page_async(
                placements,
                customer=customer,
                events=events,
                product=product,
                cart=cart,
                offset=offset,
                follow_aliases=follow_aliases,
                **options,
            )
        )

    async def page_async(
        self,
        placements: str | Sequence[str],
        *,
        customer: str | int | None = None,
        events: EventsLike | None = None,
        product: str | int | None = None,
        cart: OneOrMany | None = None,
        offset: int = 0,
        follow_aliases: bool = True,
        **options: Unpack[PersonOptions],
    ) -> Page:
        """The coroutine version of `page`, for callers in an event loop."""
        from cartgraph.shop.serving.page import PageContext, fill_page

        context = PageContext(customer, events, product, cart, follow_aliases)
        return await fill_page(self.service, placements, context, offset, options, self.showings.record)

    def rerank(
        self,
        products: Table | OneOrMany,
        *,
        customer: str | int | None = None,
        events: EventsLike | None = None,
        weight: float = DEFAULT_WEIGHT,
    ) -> pd.DataFrame:
        """Put up to 1,000 products, such as search results, in the order of a `customer` or of a visitor's `events`.

        `weight` goes from 0, the given order, to 1, the model's. Unknown, unavailable and blocked ids go last.
        """
        from cartgraph.graphstore.lists.list_reader import ListRow
        from cartgraph.shop.serving.batching import run_blocking

        answer = run_blocking(self.rerank_async(products, customer=customer, events=events, weight=weight))
        return _frame((ListRow._fields, answer.items))

    async def rerank_async(
        self,
        products: Table | OneOrMany,
        *,
        customer: str | int | None = None,
        events: EventsLike | None = None,
        weight: float = DEFAULT_WEIGHT,
        follow_aliases: bool = True,
    ) -> ListAnswer:
        """The coroutine version of `rerank`, which returns a `ListAnswer` instead of a DataFrame."""
        from cartgraph.shop.serving.rerank import rerank

        return await rerank(self.service, products, customer, events, weight, follow_aliases)

    def rule_rows(self) -> Rows:
        """Return the table of merchandising rules that `rules` gives, as columns and rows instead of a DataFrame."""
        from cartgraph.shop.ingest.rules import COLUMNS, rule_rows

        return COLUMNS, rule_rows(self)

    def warm_up(self) -> None:
        """Open the published model, and read a small shop's lists, so that the first shoppers do not wait for that."""
        from cartgraph.shop.serving.batching import run_blocking

        self.recommend_rows(cart=[])
        run_blocking(self.service.snapshot()).preload()

    def score(self, pairs: Table) -> pd.DataFrame:
        """Add a `score` from the model trained last to a file or DataFrame of `customer_id, product_id`.

        It lies between 0 and 1. Above 0.5, the model finds the pair more like a real interaction than like a random
        pairing. It is not a chance of buying.
        """
        from cartgraph.shop.serving.score import score

        return score(self, pairs)

    def explain(
        self, customer: str | int, product: str | int, paths: int = 3, **options: Unpack[PersonOptions]
    ) -> Explanation:
        """Explain the published model's score of a product for a customer.

        The result has each signal's share in the score, and up to `paths` graph paths of each kind between the two. The
        rank and the reason are those in the list that `recommend` gives with the same options, such as `new_only`.
        """
        from cartgraph.shop.serving.explain import explain

        return explain(self, customer, product, paths, **options)

    def query(self, name: str, /, **parameters: Any) -> pd.DataFrame:
        """Run a query of docs/cypher.md by name, such as `query("best_sellers", category="Kitchen", n=5)`."""
        return _frame(self.query_rows(name, **parameters))

    def query_rows(self, name: str, /, **parameters: Any) -> Rows:
        """As `query`, but return the columns and rows."""
        from cartgraph.shop.serving.query import run_query

        return run_query(self, name, parameters)


def _frame(table: Rows) -> pd.DataFrame:
    """Turn columns and rows into a DataFrame, importing pandas only now."""
    import pandas as pd

    columns, rows = table
    return pd.DataFrame(list(rows), columns=list(columns))
