"""The in-memory catalogue: products' details, the rules in force, candidate pools and stored lists.

Each value is read from Neo4j when it is first needed. The service replaces the whole cache when any may have changed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from cartgraph.core.reason_templates import render
from cartgraph.core.request import NO_FILTERS, Filters
from cartgraph.core.rules import AppliedRule
from cartgraph.graphstore.lists import list_reader, rules
from cartgraph.graphstore.lists.changes import CatalogueState
from cartgraph.graphstore.lists.list_reader import CustomerState, ListRow, ProductDetails
from cartgraph.lists.rules import Candidate, PlacementRules
from cartgraph.shop.identity.resolve import by_spelling
from cartgraph.shop.serving.batching import CachedLoader
from cartgraph.shop.serving.published_lists import ListOwner, PublishedLists
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    from cartgraph.core.data.id_index import Ids
    from cartgraph.shop.identity.product_resolver import ProductResolver

# Each of these caches is under 150 MB when it is full.
PRODUCTS_KEPT, STORED_ROWS_KEPT, POOL_MEMBERS_KEPT = 100_000, 200_000, 1_000_000


@dataclass(frozen=True, eq=False)
class Pool:
    """A candidate pool: the products that a list may hold.

    A pool that has only lost products keeps its `generation`. A ranking made from the earlier pool is then still
    right, unless it holds one of those, so a product that sells out does not make every customer's list stale.
    """

    members: frozenset[str]
    generation: object

    @cached_property
    def ids(self) -> "Ids":
        """The members as a sorted id index, which is what models take."""
        from cartgraph.core.data.id_index import Ids

        return Ids(sorted(self.members))


class PoolKey(NamedTuple):
    """The cache key of a candidate pool: the request's filters, and whether blocked products are kept."""

    filters: Filters
    with_blocked: bool  # keep blocked products in the pool


class StoredListKey(NamedTuple):
    """The cache key of a stored list: its owner, its length, and the customer's state if that may have changed."""

    owner: ListOwner
    n: int
    # A customer whose events may have changed since the publish. Their list then needs all of for_you.cypher.
    changed: CustomerState | None = None


class RulesInForce:
    """The merchandising rules that are active now: the `blocked` products, and the other rules by placement."""

    def __init__(self, applied: Sequence[AppliedRule]) -> None:
        self.blocked = frozenset(rule.product for rule in applied if rule.action == "block")
        others = [rule for rule in applied if rule.action != "block"]
        # From a placement's name and its kind of list.
        self.of_placement: Callable[[str, str], PlacementRules] = cache(
            lambda name, kind: PlacementRules.select(others, name, kind)
        )


class CatalogueCache:
    """Read-through caches of product details, ids, rules, candidate pools and stored lists.

    They are valid for as long as `state`, the stock and the settings stay the same.
    """

    def __init__(
        self,
        workspace: Workspace,
        state: CatalogueState,
        unavailable: frozenset[str],
        published: PublishedLists,
        before: "CatalogueCache | None",
    ) -> None:
        """Start empty caches, reusing what is still valid of the candidate pools of `before`, the previous cache."""
        self.store, self.settings, self.state, self.unavailable = (
            workspace.store,
            workspace.settings,
            state,
            unavailable,
        )
        self.publication, self.published_lists = state.publication, published
        self.details = CachedLoader(self._read_details, PRODUCTS_KEPT)
        self.product_ids = CachedLoader(self._resolve_products, PRODUCTS_KEPT)
        self.spellings = CachedLoader(self._read_spellings, 3)
        self.pools = CachedLoader(self._read_pools, POOL_MEMBERS_KEPT, lambda pool: len(pool.members) + 1000)
        self.stored_lists = CachedLoader(self._read_stored_lists, STORED_ROWS_KEPT, lambda rows: len(rows or ()) + 1)
        self._rules = CachedLoader[None, RulesInForce](lambda _: {None: RulesInForce(rules.in_force(self.store))}, 1)
        # Whether any of some products that were off sale is on sale now.
        self.restocked: Callable[[frozenset[str]], bool] = cache(lambda products: not products <= unavailable)
        # Fewer products means a merge or an unload, which may change any history, so then nothing is carried over.
        self._earlier_pools: dict[PoolKey, Pool] = {}
        self._available: frozenset[str] | None = None
        if before and before.state.products <= state.products:
            self._earlier_pools = before.pools.copy() or before._earlier_pools
            if before.state.products == state.products and before.state.changed == state.changed:
                self._available = before._available if before.unavailable == unavailable else None

    async def rules(self) -> RulesInForce:
        """Return the merchandising rules that are active now."""
        return await self._rules.one(None)

    async def rows(self, lists: Sequence[Sequence[Candidate]], first_rank: int = 1) -> list[list[ListRow]]:
        """Turn lists of candidates into the rows that are served, with ranks, product details and reason texts."""
        details = await self.details.many(_named_products(lists))
        return [self._to_rows(candidates, details, first_rank) for candidates in lists]

    def _to_rows(
        self, candidates: Iterable[Candidate], details: Mapping[str, ProductDetails | None], first_rank: int = 1
    ) -> list[ListRow]:
        """Turn one list of candidates into rows, given their products' details. A product with none is skipped."""
        rows: list[ListRow] = []
        templates = self.settings.reasons
        for product, score, source, code, template, about in candidates:
            if shown := details[product]:  # a load may just have merged it into another
                reason = render(templates.get(code, template), _name(about or product, details))
                name, price, url, image = shown
                rank = first_rank + len(rows)
                rows.append(ListRow(rank, product, name, score, reason, source, price, url, image, code, about))
        return rows

    def _read_details(self, ids: list[str]) -> dict[str, ProductDetails | None]:
        """Read products' details from Neo4j, by id. An unknown id maps to None."""
        found = list_reader.details(self.store, ids)
        return dict.fromkeys(ids) | {id: one._replace(url=self._url(id, one.url)) for id, one in found.items()}

    def _url(self, product: str, stored: str | None) -> str | None:
        """Return the product's stored URL, or else one made from the `product_url` template, or else None.

        The graph has a new template's URLs only after the next load or publish.
        """
        return stored or (self.settings.load.url_of(product) if self.settings.load.product_url else None)

    def _resolve_products(self, ids: list[str]) -> dict[str, str | None]:
        """Map each id to its product's id, or to None.

        As in a load, an alias, a variant or a SKU resolves to its product.
        """
        found = {id: id if details else None for id, details in self.details.blocking(ids).items()}
        unknown = [id for id in ids if not found[id]]
        return found | self._resolver.find_any(unknown) if unknown else found

    @cached_property
    def _resolver(self) -> "ProductResolver":
        from cartgraph.shop.identity.product_resolver import ProductResolver  # slow to import, and seldom needed

        return ProductResolver(self.store)

    def _read_spellings(self, labels: list[str]) -> dict[str, dict[str, list[str]]]:
        """For each label (Category, Brand or Tag), return a map from a normalised id or name to the nodes' ids."""
        return {label: by_spelling(list_reader.names(self.store, label)) for label in labels}

    def _read_pools(self, keys: list[PoolKey]) -> dict[PoolKey, Pool]:
        return {key: self._read_pool(key) for key in keys}

    def _read_pool(self, key: PoolKey) -> Pool:
        """Read a candidate pool from Neo4j.

        It keeps the `generation` that it had in the previous cache, unless it has gained products.
        """
        if key.filters:
            members = frozenset(list_reader.qualifying(self.store, key.filters))
        else:
            members = self._available = self._available or frozenset(list_reader.qualifying(self.store, NO_FILTERS))
        if not key.with_blocked and (blocked := self._rules.blocking([None])[None].blocked):
            members -= blocked
        earlier = self._earlier_pools.get(key)
        if earlier is None or not members <= earlier.members:
            return Pool(members, object())
        return earlier if len(members) == len(earlier.members) else Pool(members, earlier.generation)

    def _read_stored_lists(self, keys: list[StoredListKey]) -> dict[StoredListKey, list[ListRow] | None]:
        """Return the stored list for each key, or None if it is too short, since a live list can be longer."""
        found = self._from_edges([key for key in keys if key.changed is None])
        for n in {key.n for key in keys if key.changed}:
            found |= self._from_query([key for key in keys if key.changed and key.n == n], n)
        return found

    def _from_edges(self, keys: list[StoredListKey]) -> dict[StoredListKey, list[ListRow] | None]:
        """Build stored lists in memory from the cached published edges, applying stock and rules as the queries do.

        A list with fewer than its key's `n` rows is returned as None.
        """
        if not keys:
            return {}
        published, in_force = (
            self.published_lists.blocking(key.owner for key in keys),
            self._rules.blocking([None])[None],
        )

        def first_rows(owner: ListOwner, n: int) -> list[Candidate]:
            """Return the owner's first `n` candidates that are on sale and not blocked, with the rules applied."""
            candidates, anchors = published[owner], [owner.id]
            if owner.kind == "for_you":  # whose ranks, which boosts divide, count only what is on sale
                candidates, anchors = [row for row in candidates if row.product not in self.unavailable], []
            rows = in_force.of_placement(owner.kind, owner.kind).arrange(
                candidates,
                len(candidates),
                anchors,
                lambda product: not (product in self.unavailable or product in in_force.blocked or product in anchors),
            )
            return list(islice(rows, n))

        lists = [first_rows(key.owner, key.n) for key in keys]
        details = self.details.blocking(_named_products(lists))
        finished = (self._to_rows(candidates, details) for candidates in lists)
        return {key: rows if len(rows) == key.n else None for key, rows in zip(keys, finished, strict=True)}

    def _from_query(self, keys: list[StoredListKey], n: int) -> dict[StoredListKey, list[ListRow] | None]:
        """Read customers' stored lists of length `n` by running for_you.cypher.

        A list is returned as None if it has fewer than `n` rows although more products are in stock.
        """
        lists = dict(list_reader.stored_lists(self.store, list({key.owner.id for key in keys}), n))
        possible = list_reader.in_stock(self.store, n) if any(len(rows) < n for rows in lists.values()) else n
        lists = self._with_current_settings({id: rows for id, rows in lists.items() if len(rows) >= possible})
        return {key: lists.get(key.owner.id) for key in keys}

    def _with_current_settings(self, lists: dict[str, list[ListRow]]) -> dict[str, list[ListRow]]:
        """Return the lists with reasons and URLs rendered from the current settings' templates.

        The graph has them only as they were at the last publish.
        """
        templates = self.settings.reasons
        if not templates and not self.settings.load.product_url:
            return lists
        named = {row.reason_product_id or row.product_id for rows in lists.values() for row in rows}
        details = self.details.blocking(named if templates else ())

        def current(row: ListRow) -> ListRow:
            """Return the row with its reason and URL rendered again."""
            if row.reason_code in templates:
                name = _name(row.reason_product_id or row.product_id, details)
                row = row._replace(reason=render(templates[row.reason_code], name))
            return row._replace(url=self._url(row.product_id, row.url))

        return {id: list(map(current, rows)) for id, rows in lists.items()}


def _named_products(lists: Iterable[Iterable[Candidate]]) -> set[str]:
    """Return the products that are on the lists, or in their reasons."""
    return {id for rows in lists for row in rows for id in (row.product, row.reason_product) if id}


def _name(product: str, details: Mapping[str, ProductDetails | None]) -> str:
    """Return the product's name, or else its id."""
    found = details[product]
    return (found and found.name) or product
