"""Parsing: from a caller's options, ids, events and files to values in their stored form."""

import os
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from cartgraph.core.errors import InputError
from cartgraph.core.ids import stored_ids
from cartgraph.core.request import NO_CAPS, NO_FILTERS, Caps, Filters, Request
from cartgraph.core.times import milliseconds
from cartgraph.core.vocabulary import CART, EVENT_NAMES, UNDATED
from cartgraph.graphstore.lists import list_reader
from cartgraph.shop.identity.resolve import nearest_names_error, plain
from cartgraph.shop.serving.batching import in_thread, is_blocking
from cartgraph.shop.serving.jobs import Event

if TYPE_CHECKING:
    import pandas as pd

    from cartgraph.core.data.id_index import Pairs
    from cartgraph.shop.serving.service import Snapshot

Table: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
OneOrMany: TypeAlias = str | int | Iterable[str | int]
# Each is a product's id, which stands for a view, or a mapping with `product_id` and an optional `event` and `time`.
EventsLike: TypeAlias = "Iterable[str | int | Mapping[str, Any]] | os.PathLike[str] | pd.DataFrame"

REMOVE_FROM_CART = "remove_from_cart"
# Up to this many excluded products, such as those on a page, do not get a candidate pool and a ranking of their own.
FEW_EXCLUDED = 100
MAX_SEARCHED = 300
ATTRIBUTE_FILTERS = {"category": "categories", "brand": "brands", "tag": "tags"}


class ListOptions(TypedDict, total=False):
    """The keyword options that every list accepts: length, filters and caps. docs/lists.md describes them."""

    n: int
    category: OneOrMany | None
    brand: OneOrMany | None
    tag: OneOrMany | None
    where: Mapping[str, OneOrMany] | str | Iterable[str] | None  # {"colour": "red"}, or "colour=red"
    min_price: float | None
    max_price: float | None
    only: "Table | OneOrMany | None"
    exclude: "Table | OneOrMany | list[Table] | None"
    per_category: int | None
    max_repeats: int | None
    max_similar: int | None
    live: bool


class PersonOptions(ListOptions, total=False):
    """The options of a personal list: `ListOptions`, and two that leave out the person's own products."""

    not_bought: bool
    new_only: bool


FILTER_OPTIONS = frozenset(Filters.__dataclass_fields__)


class Unknown(dict[str, list[str]]):
    """The ids in a request that matched nothing and were ignored, by kind, such as "products" or "customers"."""

    def __init__(self) -> None:
        super().__init__(products=[], customers=[], categories=[])

    def add(self, kind: str, typed: object) -> None:
        """Record an unknown id of this kind as text, unless it is recorded already."""
        if str(typed) not in self.setdefault(kind, []):
            self[kind].append(str(typed))


async def parse_options(snapshot: "Snapshot", options: Mapping[str, Any], unknown: Unknown | None = None) -> Request:
    """Validate `PersonOptions`, resolve the ids and names in them, and return them as a `Request`.

    An unknown category, brand or tag is an error, unless there is an `unknown` to add it to.
    """
    if misspelt := options.keys() - PersonOptions.__annotations__.keys():
        raise TypeError(f"There is no option {min(misspelt)}; a list takes {', '.join(PersonOptions.__annotations__)}.")
    caps = Caps(options.get("per_category"), options.get("max_repeats"), options.get("max_similar"))
    filters, left_out, only_pairs, excluded_pairs = NO_FILTERS, frozenset[str](), None, None
    if not FILTER_OPTIONS.isdisjoint(options):
        only, only_pairs = await _selection(snapshot, options.get("only"))
        exclude, excluded_pairs = await _selection(snapshot, options.get("exclude"))
        if exclude and len(exclude) <= FEW_EXCLUDED and caps == NO_CAPS:
            left_out, exclude = frozenset(exclude), None
        filters = Filters(
            category=await _attributes(snapshot, "category", options.get("category"), unknown),
            brand=await _attributes(snapshot, "brand", options.get("brand"), unknown),
            tag=await _attributes(snapshot, "tag", options.get("tag"), unknown),
            where=await _column_values(snapshot, options.get("where")),
            min_price=options.get("min_price"),
            max_price=options.get("max_price"),
            only=only,
            exclude=exclude or None,
        )
    return Request(
        n=options.get("n", 10),
        not_bought=options.get("not_bought", False),
        new_only=options.get("new_only", False),
        filters=filters,
        only_pairs=only_pairs,
        excluded_pairs=excluded_pairs,
        left_out=left_out,
        caps=caps,
        live=options.get("live", False),
    )


async def resolve_products(snapshot: "Snapshot", typed: Iterable[object]) -> list[str | None]:
    """Return the product that each id means, or None."""
    ids = stored_ids(typed)
    found = await snapshot.catalogue.product_ids.many(ids)
    return [found[id] for id in ids]


async def unknown_id_error(snapshot: "Snapshot", label: str, typed: str, choices: int) -> InputError:
    """Return the error for an id that no node of this `label` has, suggesting the nearest names.

    `choices` is the number of such nodes. If there are many, a server skips the search for suggestions.
    """
    if not is_blocking() and choices > MAX_SEARCHED:
        return InputError(f"There is no {label.lower()} {typed!r}; check its spelling, or load it.")
    names = await in_thread(list_reader.names, snapshot.catalogue.store, label)
    return await in_thread(nearest_names_error, label, typed, names)


async def known_products(snapshot: "Snapshot", given: OneOrMany | None, unknown: Unknown) -> tuple[str, ...]:
    """Return the distinct products that some ids mean, and add the other ids to `unknown`."""
    typed = as_list(given)
    found = await resolve_products(snapshot, typed) if typed else []
    for id, product in zip(typed, found, strict=True):
        if product is None:
            unknown.add("products", id)
    return tuple(dict.fromkeys(filter(None, found)))


async def parse_events(snapshot: "Snapshot", given: "EventsLike | None", unknown: Unknown) -> tuple[Event, ...]:
    """Parse the events that came with a request, and return them in order of time.

    Duplicates are dropped, and unknown products are added to `unknown` and skipped. A `remove_from_cart` cancels that
    product's earlier cart events.
    """
    if is_table(given):
        given = await in_thread(_event_records, snapshot, given)
    rows = [row if isinstance(row, Mapping) else {"product_id": row} for row in as_list(given)]
    if not rows:
        return ()
    if any(row.get("product_id") is None for row in rows):
        raise InputError("An event has no product_id; give one in each.")
    products = await resolve_products(snapshot, [row["product_id"] for row in rows])
    events: dict[Event, None] = {}
    for row, product in sorted(zip(rows, products, strict=True), key=lambda pair: _time(pair[0].get("time"))):
        name = row.get("event") or "view"
        if name not in (*EVENT_NAMES, REMOVE_FROM_CART):
            raise InputError(f"There is no event {name!r}; give {', '.join(EVENT_NAMES)} or {REMOVE_FROM_CART}.")
        if product is None:
            unknown.add("products", row["product_id"])
        elif name == REMOVE_FROM_CART:
            events = {event: None for event in events if (event.product, event.kind) != (product, CART)}
        else:
            events[Event(product, EVENT_NAMES.index(name), _time(row.get("time")))] = None
    return tuple(events)


def _event_records(snapshot: "Snapshot", table: Any) -> list[dict[str, Any]]:
    """Read one shopper's events from a file or DataFrame."""
    from cartgraph.shop.ingest.input_tables import read_table

    frame = read_table(snapshot.workspace, table, ["product_id"], others=True)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


async def typed_products(snapshot: "Snapshot", given: "Table | OneOrMany") -> list[str]:
    """Return products' ids as the caller typed them, from ids or from a table with `product_id`."""
    if not is_table(given):
        return list(map(str, as_list(given)))
    from cartgraph.shop.ingest.input_tables import read_table

    return (await in_thread(read_table, snapshot.workspace, given, ["product_id"]))["typed_product_id"].tolist()


def _time(given: datetime | str | None) -> int:
    """Parse an event's time to milliseconds since the epoch, or return UNDATED if it has none."""
    return UNDATED if not given else milliseconds(given, "The time")


def as_list(given: Any) -> list[Any]:
    """Return one value, several or None as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else [given]


def is_table(given: Any) -> bool:
    """Whether it is a DataFrame or a path. Text is an id, unless it names a file with an extension."""
    if isinstance(given, str):
        return bool(Path(given).suffix) and os.path.isfile(given)  # noqa: PTH113 (no error for an overlong name)
    return isinstance(given, os.PathLike) or hasattr(given, "columns")


async def _attributes(
    snapshot: "Snapshot", option: str, given: OneOrMany | None, unknown: Unknown | None
) -> tuple[str, ...] | None:
    """Resolve the names given for `option` ("category", "brand" or "tag") to node ids, or None if there are none.

    A name matches every node that has it, ignoring case. One that matches nothing is added to `unknown`, or is an error
    if that is None.
    """
    typed, label = stored_ids(as_list(given)), option.title()
    spellings = await snapshot.catalogue.spellings.one(label) if typed else {}
    found: list[str] = []
    for text in typed:
        if ids := spellings.get(plain(text)):
            found += [text] if text in ids else ids
        elif unknown is None:
            raise await unknown_id_error(snapshot, label, text, len(spellings))
        else:
            unknown.add(ATTRIBUTE_FILTERS[option], text)
    return tuple(sorted(set(found))) or None


async def _column_values(snapshot: "Snapshot", given: Any) -> tuple[tuple[str, ...], ...] | None:
    """Resolve the `where` filter to a tuple of allowed tag ids for each column, or None if it is empty.

    An unknown column is an error. A value that no product has just matches nothing, since it may be a new market.
    """
    if not (wanted := where_values(given)):
        return None
    spellings, groups = await snapshot.catalogue.spellings.one("Tag"), []
    for column, values in sorted(wanted.items()):
        tags = {id for value in values for id in spellings.get(plain(f"{column}:{value}"), ())}
        if not tags and not any(spelling.startswith(f"{plain(column)}:") for spelling in spellings):
            raise InputError(
                f"No product has a column {column!r}; add it to keep_columns under [load] and load the catalogue."
            )
        groups.append(tuple(sorted(tags)))
    return tuple(groups)


def where_values(given: Any) -> dict[str, list[str]]:
    """Parse `where`, from a mapping or from texts such as "colour=red", to each column's allowed values."""
    if isinstance(given, Mapping):
        pairs = [[column, value] for column, values in given.items() for value in as_list(values)]
    else:
        pairs = [re.split("[=:]", text, maxsplit=1) for text in as_list(given)]
    wanted: dict[str, list[str]] = {}
    for pair in pairs:
        if len(pair) < 2:
            raise InputError(f"{pair[0]!r} is not a column and its value; write it like colour=red.")
        wanted.setdefault(pair[0].strip().casefold(), []).append(str(pair[1]))
    return wanted


async def _selection(snapshot: "Snapshot", given: Any) -> "tuple[tuple[str, ...] | None, Pairs | None]":
    """Parse `only` or `exclude`, and return the products for everyone and the customer-product pairs.

    Either may be None. Pairs come from tables that name customers. A lone string is a path, and one in a list is an id.
    """
    if given is None:
        return None, None
    parts = [given] if isinstance(given, str) or is_table(given) else as_list(given)
    tables = parts if isinstance(given, str) else [one for one in parts if not isinstance(one, str) and is_table(one)]
    if not tables:
        return tuple(sorted(set(filter(None, await resolve_products(snapshot, parts))))), None
    if len(tables) < len(parts):
        raise InputError("only and exclude take products' ids, or tables, and not both at once; give one kind.")
    from cartgraph.shop.ingest.input_tables import read_selection

    products, pairs = await in_thread(read_selection, snapshot.workspace, tables)
    return None if products is None else tuple(products), pairs
