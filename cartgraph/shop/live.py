"""Lists scored on the spot by the published model, which a workspace keeps open between requests."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from cartgraph.core.columns import Events
from cartgraph.core.errors import ModelError
from cartgraph.core.histories import Histories
from cartgraph.core.index import Ids
from cartgraph.core.model import Model
from cartgraph.core.request import Filters, Request
from cartgraph.core.vocabulary import CART, NEVER, UNDATED
from cartgraph.graphstore import serving
from cartgraph.graphstore.reading import read_histories
from cartgraph.graphstore.serving import Publication, Row
from cartgraph.graphstore.store import Store
from cartgraph.lists.evidence import Evidence
from cartgraph.lists.reasoned import Reasoned, for_people, for_product
from cartgraph.shop.archive import Archive
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Opened:
    """One publication's files, each read when it is first needed."""

    archive: Archive
    publication: Publication

    @cached_property
    def model(self) -> Model:
        return self.archive.open(self.publication.model_version)

    @cached_property
    def evidence(self) -> Evidence:
        folder = self.archive.folder / self.archive.record(self.publication.model_version).version
        if not (folder / self.publication.evidence).exists():
            raise ModelError(f"{folder} lacks {self.publication.evidence}; run `cartgraph publish` to make it again.")
        return Evidence.load(folder / self.publication.evidence)


@dataclass(frozen=True, eq=False)
class _Kept:
    opened: Opened
    stock: list[Any] | None
    available: Ids


_kept: WeakKeyDictionary[Workspace, _Kept] = WeakKeyDictionary()
_lock = threading.Lock()


def current(workspace: Workspace, filters: Filters | None = None) -> tuple[Opened, Ids]:
    """What is published now, and the products that qualify now. Both are read again only after they have changed."""
    store = workspace.store
    publication, stock = serving.published(store, with_stock=True)
    with _lock:
        kept = _kept.get(workspace)
        same = kept is not None and kept.opened.publication == publication
        opened = kept.opened if kept and same else Opened(Archive(workspace.home), publication)
        available = kept.available if kept and kept.stock == stock else Ids(serving.qualifying(store, Filters()))
        _kept[workspace] = _Kept(opened, stock, available)
    return opened, Ids(serving.qualifying(store, filters)) if filters else available


def live_lists(workspace: Workspace, request: Request) -> dict[str, list[Row]]:
    """Each person's rows, from their events as they stand."""
    opened, products = current(workspace, request.filters)
    histories = read_histories(workspace.store, request.customers) if request.visitors is None else request.visitors
    shop = opened.publication
    settled = replace(
        request,
        not_bought=request.not_bought or shop.not_bought,
        new_only=request.new_only or shop.new_only,
        per_category=request.per_category or shop.per_category,
    )
    lists = for_people(opened.model, opened.evidence, histories, products, settled)
    return _detailed(workspace.store, lists)


def live_product_list(workspace: Workspace, product: str, sources: tuple[str, ...], request: Request) -> list[Row]:
    opened, products = current(workspace, request.filters)
    lists = for_product(opened.evidence, cart_history(product, [product]), sources, products, request)
    return _detailed(workspace.store, lists).get(product, [])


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


def _detailed(store: Store, lists: Reasoned) -> dict[str, list[Row]]:
    details = serving.details(store, list(set(lists.product)))
    found = defaultdict(list)
    for owner, rank, product, score, reason, source, _ in zip(
        *map(np.ndarray.tolist, lists.arrays().values()), strict=True
    ):
        name, price, url, image = details[product]
        found[owner].append(Row(rank, product, name, score, reason, source, price, url, image))
    return dict(found)
