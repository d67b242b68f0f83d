"""Lists scored on the spot by the published model, which a workspace keeps open between requests."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from cartgraph.core.data.columns import Events
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.errors import ModelError
from cartgraph.core.model import Model
from cartgraph.core.request import Filters, Request
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import CART, NEVER, UNDATED
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.graph_reader import read_histories
from cartgraph.graphstore.lists import control_marks, list_reader, rules
from cartgraph.graphstore.lists.list_reader import ListRow, Publication, State
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.recommendations import Recommendations, for_people, for_product
from cartgraph.lists.rules import Lister, Merchandiser
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Opened:
    """One publication's files, each read when it is first needed."""

    model_store: ModelStore
    publication: Publication

    @cached_property
    def model(self) -> Model:
        return self.model_store.open(self.publication.model_version)

    @cached_property
    def evidence(self) -> ProductIndex:
        folder = self.model_store.folder / self.model_store.record(self.publication.model_version).version
        if not (folder / self.publication.evidence).exists():
            raise ModelError(f"{folder} lacks {self.publication.evidence}; run `cartgraph publish` to make it again.")
        return ProductIndex.load(folder / self.publication.evidence)


@dataclass(frozen=True, eq=False)
class Current:
    """What holds now."""

    state: State
    opened: Opened
    products: Ids  # those that qualify
    merchandiser: Merchandiser | None  # while any rule is in force


_kept: WeakKeyDictionary[Workspace, Current] = WeakKeyDictionary()
_lock = threading.Lock()


def current(workspace: Workspace, filters: Filters | None = None) -> Current:
    """Each part is read again only after it has changed."""
    store = workspace.store
    state = list_reader.published(store, with_stock=True)
    with _lock:
        kept = _kept.get(workspace)
        opened = kept.opened if kept and kept.state.publication == state.publication else None
        available = kept.products if kept and kept.state.stock == state.stock else _available(store)
        merchandiser = kept.merchandiser if kept and kept.state.rules == state.rules else None
        if state.rules and merchandiser is None:
            merchandiser = Merchandiser(rules.in_force(store))
        opened = opened or Opened(ModelStore(workspace.home), state.publication)
        now = _kept[workspace] = Current(state, opened, available, merchandiser)
    return replace(now, products=Ids(list_reader.qualifying(store, filters))) if filters else now


def _available(store: Store) -> Ids:
    with spinner("Listing products"):
        return Ids(list_reader.qualifying(store, Filters()))


def live_lists(workspace: Workspace, request: Request) -> dict[str, list[ListRow]]:
    """Each person's rows, from their events as they stand."""
    store, now = workspace.store, current(workspace, request.filters)
    shop, visitors = now.state.publication, request.visitors
    histories = read_histories(store, request.customers) if visitors is None else visitors
    control = Ids(control_marks.among(store, request.customers) if shop.holdout and visitors is None else ())
    settled = replace(
        request,
        not_bought=request.not_bought or shop.not_bought,
        new_only=request.new_only or shop.new_only,
        per_category=request.per_category or shop.per_category,
    )

    def lister(products: Ids, n: int) -> Recommendations:
        return for_people(now.opened.model, now.opened.evidence, histories, products, replace(settled, n=n), control)

    carts = None if visitors is None or not now.merchandiser else visitors.where(visitors.events.kind == CART)
    return _listed(store, now, lister, histories, carts, settled, shop.list_length)


def live_product_list(workspace: Workspace, product: str, sources: tuple[str, ...], request: Request) -> list[ListRow]:
    now, history = current(workspace, request.filters), cart_history(product, [product])
    evidence, cart = now.opened.evidence, history if "bought_with" in sources else None

    def lister(products: Ids, n: int) -> Recommendations:
        return for_product(evidence, history, sources, products, replace(request, n=n))

    lists = _listed(workspace.store, now, lister, history, cart, replace(request, new_only=True), evidence.length)
    return lists.get(product, [])


def _listed(
    store: Store, now: Current, lister: Lister, people: Histories, carts: Histories | None, request: Request, reach: int
) -> dict[str, list[ListRow]]:
    if now.merchandiser is None:
        return _detailed(store, lister(now.products, request.n))
    return _detailed(store, now.merchandiser.arrange(lister, now.products, people, carts, request, reach))


def cart_history(person: str, products: Sequence[str]) -> Histories:
    """Someone who has just put these products in their cart."""
    ids = Ids(sorted(set(products)))

    def column(value: float, dtype: type = np.int64) -> np.ndarray:
        return np.full(len(ids), value, dtype)

    events = Events(
        person=column(0),
        product=np.arange(len(ids)),
        kind=column(CART, np.int8),
        time=column(UNDATED),  # which models count as new
        session=column(0),
        quantity=column(1, np.float32),
        price=column(np.nan, np.float32),
        undone=column(NEVER),
    )
    return Histories(Ids([person]), ids, events)


def _detailed(store: Store, lists: Recommendations) -> dict[str, list[ListRow]]:
    details = list_reader.details(store, list(set(lists.product)))
    found = defaultdict(list)
    for owner, rank, product, score, reason, source, _ in zip(
        *map(np.ndarray.tolist, lists.arrays().values()), strict=True
    ):
        if product in details:  # a load may just have merged it into another
            name, price, url, image = details[product]
            found[owner].append(ListRow(rank, product, name, score, reason, source, price, url, image))
    return dict(found)
