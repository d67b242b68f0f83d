"""Stores the events that a storefront posts, a few at a time, whether or not a job is running.

Ordinary events skip the file loader's reading step, and go straight to the writers that every load uses.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median

import pandas as pd
import pyarrow as pa

from cartgraph.core.errors import InputError
from cartgraph.core.ids import GUEST_PREFIX, key_of
from cartgraph.graphstore import aliases, load_history
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers import load_markers
from cartgraph.loaders.products.product import Mention
from cartgraph.shop.ingest import identify
from cartgraph.shop.ingest.event_records import LINES
from cartgraph.shop.ingest.fact_writers import event_writer
from cartgraph.shop.ingest.fact_writers.product_writer import write_products
from cartgraph.shop.ingest.pipeline import load_events
from cartgraph.shop.ingest.post_parsing import Line, Post, parse_post
from cartgraph.shop.ingest.product_update import ProductUpdate
from cartgraph.shop.ingest.writers import update_dependents
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class Receipt:
    """The outcome of one posted request: how many of its events were stored, and how many skipped."""

    stored: int  # events that are now in the graph, including any that were there already
    skipped: dict[str, int]  # by reason


def store_posts(workspace: Workspace, posts: Sequence[Post]) -> list[Receipt | InputError]:
    """Store the events of several HTTP requests in one write, and return each request's receipt or error.

    Each request is treated as a separate file, so a retry that arrives together with its first try counts once.
    """
    key = cache(key_of(workspace.home))
    parsed = [parse_post(post, number, key) for number, post in enumerate(posts)]
    skipped: dict[int, Counter[str]] = defaultdict(Counter)
    if lines := [line for own in parsed for line in own or ()]:
        with workspace.store.posting():
            if key.cache_info().currsize:  # an id was hashed
                load_markers.require_key(workspace.store, key())
            if kept := _identify_customers(workspace, lines, skipped):
                _write(workspace, kept)
    return [
        _through_loader(workspace, post) if own is None else Receipt(len(own) - skipped[at].total(), dict(skipped[at]))
        for at, (post, own) in enumerate(zip(posts, parsed, strict=True))
    ]


def _through_loader(workspace: Workspace, post: Post) -> Receipt | InputError:
    """Load one post through the file loader, and return its receipt or the error that refused it."""
    try:
        report = load_events(workspace, pd.DataFrame(post, dtype=object), decimal=".", posted=True)
    except InputError as error:
        return error
    return Receipt(len(post) - report.read + report.stored, report.skipped)


def _identify_customers(workspace: Workspace, lines: list[Line], skipped: dict[int, Counter[str]]) -> list[Line]:
    """Return the lines to store, under canonical ids. The others are counted in `skipped`, by post and reason."""
    store, customers = workspace.store, list({line["customer_id"] for line in lines})
    forgotten, expiry = identify.forgotten_among(workspace, customers), identify.expiry_cutoff(workspace)
    canonical = aliases.canonical_ids(store, "customer", customers)
    kept = []
    for line in lines:
        given = line["customer_id"]
        if given in forgotten or line["time"] < expiry:
            skipped[line["source"]][identify.FORGOTTEN if given in forgotten else identify.EXPIRED] += 1
        elif id := canonical.get(given):
            kept.append(line | {"customer_id": id, "origin": given, "guest": id.startswith(GUEST_PREFIX)})
        else:
            kept.append(line)
    return kept


def _write(workspace: Workspace, lines: list[Line]) -> None:
    """Write the lines, and any products that they are the first to name, as part of the day's posted load."""
    store = workspace.store
    load, products = _begin_load(workspace, _mentions(lines))
    for line in lines:
        if (product := products.product_of[line["product_id"]]) != line["product_id"]:
            line |= {"product_id": product, "product_origin": line["product_id"]}
    catalogue_changed = write_products(products)
    events_changed = event_writer.write_events(store, load, [pa.Table.from_pylist(lines, LINES)])
    identify.assign_control_group(store, [list({line["customer_id"] for line in lines})])
    if catalogue_changed:
        update_dependents(workspace)
    if catalogue_changed or events_changed:
        load_markers.mark_changed(store, facts=True, catalogue=catalogue_changed)
    load_history.finish_load(store, load, len(lines))


def _begin_load(workspace: Workspace, mentions: list[Mention]) -> tuple[Load, ProductUpdate]:
    """Return the load under which today's posted events are recorded, and the update to the products they mention.

    The day's first post begins that load.
    """
    while True:  # once more if a job's load takes the same number meanwhile
        load = load_history.draft_load(workspace.store, "events", "", posted=True, complete=False, continues=True)
        products = ProductUpdate(workspace.store, workspace.settings.load, load.horizon)
        products.add_mentions(mentions, load.number)
        if load_history.begin_load(workspace.store, load):
            return load, products


def _mentions(lines: list[Line]) -> list[Mention]:
    """Return a `Mention` for each product id in the lines, with its number of events and a price.

    The price is the median in the post that gives the product the most prices.
    """
    prices = defaultdict(list)
    for line in lines:
        if line["price"] > 0:
            prices[line["product_id"], line["source"]].append(line["price"])
    votes = sorted((len(own), float(median(own)), id) for (id, _), own in prices.items())
    hints = {id: {"price": [count, price]} for count, price, id in votes}
    counts = Counter(line["product_id"] for line in lines)
    return [Mention(id, hints.get(id, {}), (), events) for id, events in sorted(counts.items())]
