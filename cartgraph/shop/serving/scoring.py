"""Live scoring: runs a batch of ranking jobs with as few calls to the model as their options allow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from cartgraph.core.data.columns import Events
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import Ranking
from cartgraph.core.request import Request
from cartgraph.core.vocabulary import NEVER, PURCHASE, UNDATED
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.graph_reader import read_histories
from cartgraph.graphstore.lists import list_reader
from cartgraph.lists.links import Links
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.ranking import DEEPER, PERSONAL
from cartgraph.lists.recommendations import Recommendations, allowed_for, for_people, from_sources
from cartgraph.lists.rules import Candidate
from cartgraph.lists.sources import PersonalSource, PrecomputedSource, Scorer, Source, StaticRanking
from cartgraph.shop.published_model import PublishedModel
from cartgraph.shop.serving.catalogue import Pool
from cartgraph.shop.serving.jobs import OWN_SOURCES, Event, Job, PersonalJob, Ranked, Shopper, SourceJob

# No stored id begins with a space, so these names cannot be taken for a customer's.
ANONYMOUS = " visitor {}"


def run_jobs(
    store: Store, published: PublishedModel, jobs: Sequence[tuple[Job, Pool]]
) -> dict[tuple[Job, Pool], Ranked]:
    """Rank for each job, within its pool. Personal jobs with the same options and pool are scored together."""
    results: dict[tuple[Job, Pool], Ranked] = {}
    groups: dict[tuple[PersonalJob, Pool, bool], list[Shopper]] = defaultdict(list)
    for job, pool in jobs:
        if isinstance(job, SourceJob):
            results[job, pool] = _rank_from_sources(store, published.index, job, pool.ids)
        else:
            groups[job._replace(shopper=Shopper()), pool, job.shopper.only is None].append(job.shopper)
    for (options, pool, _), shoppers in groups.items():
        for batch in _named_batches(shoppers):
            for name, ranked in _rank_shoppers(store, published, options, batch, pool.ids).items():
                results[options._replace(shopper=batch[name]), pool] = ranked
    return results


def _named_batches(shoppers: Sequence[Shopper]) -> list[dict[str, Shopper]]:
    """Divide the shoppers into batches, each a map from a unique name to a shopper.

    A customer's name must be their id, by which the model knows them, so a second job for one goes in another batch.
    """
    batches: list[dict[str, Shopper]] = [{}]
    for number, shopper in enumerate(shoppers):
        name = shopper.customer.id if shopper.customer else shopper.name or ANONYMOUS.format(number)
        if all(name in batch for batch in batches):
            batches.append({})
        next(batch for batch in batches if name not in batch)[name] = shopper
    return batches


def _rank_shoppers(
    store: Store, published: PublishedModel, options: PersonalJob, shoppers: Mapping[str, Shopper], products: Ids
) -> dict[str, Ranked]:
    """Rank `products` for each shopper, through the same function as publishing does. Return the results by name.

    `options` is a job whose depth, caps and exclusions apply to all the shoppers.
    """
    index, model = published.index, published.usable_model
    histories = _histories(store, shoppers, index.now)
    request = _request(options, shoppers)
    control = Ids([name for name, one in shoppers.items() if one.customer and one.customer.control])
    sources = {} if model else _stored_sources(store, index, histories)
    preferences: dict[str, list[str]] = defaultdict(list)
    if options.with_preferences:
        # One deep call to the model gives the preferences, and the list is then cut from them.
        personal, depth = PersonalSource(model) if model else sources[PERSONAL], options.depth * DEEPER
        ranking = personal.top(histories, depth, allowed_for(histories, products, request))
        sources, model = sources | {PERSONAL: PrecomputedSource(ranking, depth, personal)}, None
        for name, product in zip(ranking.people[ranking.person], ranking.products[ranking.product], strict=True):
            preferences[name].append(product)
    candidates = _by_owner(for_people(model, index, histories, products, request, control, sources))
    return {name: Ranked(candidates[name], tuple(preferences[name])) for name in shoppers}


def _request(options: PersonalJob, shoppers: Mapping[str, Shopper]) -> Request:
    """Combine a batch's options with its shoppers' own candidates and exclusions."""
    only = {name: shopper.only for name, shopper in shoppers.items() if shopper.only is not None}
    excluded = {name: shopper.excluded for name, shopper in shoppers.items() if shopper.excluded}
    return Request(
        n=options.depth,
        not_bought=options.not_bought or options.caps.max_repeats == 0,
        new_only=options.new_only,
        caps=options.caps,
        only_pairs=_pairs(only) if only else None,
        excluded_pairs=_pairs(excluded) if excluded else None,
    )


def _pairs(products: Mapping[str, Sequence[str]]) -> Pairs:
    """Flatten each person's products into `Pairs`."""
    people = chain.from_iterable(repeat(name, len(theirs)) for name, theirs in products.items())
    return Pairs.from_ids(list(people), list(chain.from_iterable(products.values())))


def _histories(store: Store, shoppers: Mapping[str, Shopper], now: int) -> Histories:
    """Join the shoppers' events in the graph with those that came with their requests."""
    people = Ids(list(shoppers))
    given = _given_histories(people, [shopper.events for shopper in shoppers.values()])
    customers = [name for name, shopper in shoppers.items() if shopper.customer and shopper.customer.exists]
    if not customers:
        return given
    stored = read_histories(store, customers).of(people)
    if not len(given.events):
        return stored
    products, _ = Ids.encode(np.concatenate([stored.products.values, given.products.values]))
    old, new = stored.reindex(products).events, given.reindex(products).events
    # A customer's new events are a session of their own. Those with no time follow everything else of theirs.
    latest = np.full(len(people), now)
    for events in (old, new):
        np.maximum.at(latest, events.person, events.time)
    follows = (new.time == UNDATED) & (np.diff(stored.starts) > 0)[new.person] & (latest[new.person] != UNDATED)
    time = np.where(follows, latest[new.person] + 1, new.time)
    new = replace(new, time=time, session=new.session + old.session.max(initial=-1) + 1)
    return Histories(people, products, Events.joined([old, new]).in_order())


def _given_histories(people: Ids, events: Sequence[Sequence[Event]]) -> Histories:
    """Encode each person's `events` as arrays."""
    product, kind, time, session, quantity, price = list(zip(*chain(*events), strict=True)) or [()] * 6
    products, rows = Ids.encode(product)
    table = Events(
        person=np.repeat(np.arange(len(people)), [len(theirs) for theirs in events]),
        product=rows,
        kind=np.array(kind, np.int8),
        time=np.array(time, np.int64),
        session=np.array(session, np.int64),
        quantity=np.array(quantity, np.float32),
        price=np.array(price, np.float32),
        undone=np.full(len(rows), NEVER),
    )
    return Histories(people, products, table.in_order())


def _stored_sources(store: Store, index: ProductIndex, histories: Histories) -> dict[str, Scorer]:
    """Return the fallback scorers, by source name, to use when the published model cannot score.

    They give each customer's stored list, and then the products linked to those in their history.
    """
    stored = list_reader.result_edges(store, "Customer", "RECOMMENDED", list(histories.people))
    edges = [(owner, product, score) for owner in sorted(stored) for product, score, *_ in stored[owner]]
    owners, products, scores = list(zip(*edges, strict=True)) or [()] * 3
    own = Ranking(**vars(Pairs.from_ids(owners, products)), score=np.array(scores, float))
    seen = histories.reindex(index.products).pairs()
    linked = {name: PrecomputedSource(_summed_links(links, seen)) for name, links in index.published.items()}
    return {PERSONAL: PrecomputedSource(own), **linked}


def _summed_links(links: Links, seen: Pairs) -> Ranking:
    """Item-based ranking: score each product by the sum of its links from the products that a person has seen."""
    found, origin = links.of(seen.product)
    keys, group = np.unique(seen.person[origin] << 32 | found.target, return_inverse=True)
    person, product, score = keys >> 32, keys & 0xFFFFFFFF, np.bincount(group, found.score, len(keys))
    order = np.lexsort((-score, person))
    return Ranking(seen.people, seen.products, person[order], product[order], score[order])


def _rank_from_sources(store: Store, index: ProductIndex, job: SourceJob, products: Ids) -> Ranked:
    """Make a list that needs no model: one about a product, one of a shopper's own products, or a top list."""
    names, fallbacks = OWN_SOURCES[job.kind], index.fallbacks(products)
    sources: dict[str, Source] = {name: fallbacks[name] for name in names if name in fallbacks}
    if job.own:
        sources[job.kind] = StaticRanking(Ids(job.own), 1 / np.arange(1, len(job.own) + 1))
    elif job.anchor and (row := index.products.find([job.anchor])[0]) >= 0:
        sources = {name: index.related(name, row) for name in names}
    elif job.anchor:  # it was loaded after the publish, and got its alternatives then
        edges = list_reader.result_edges(store, "Product", "SIMILAR_TO", [job.anchor]).get(job.anchor, [])
        sources["similar"] = StaticRanking(Ids([edge[0] for edge in edges]), np.array([edge[1] for edge in edges]))
    name = ANONYMOUS.format(0)
    history = _given_histories(Ids([name]), [[Event(product, PURCHASE) for product in job.bought]])
    request = Request(n=job.depth, caps=job.caps)
    return Ranked(_by_owner(from_sources(sources | fallbacks, index, history, products, request, job.anchor))[name])


def _by_owner(lists: Recommendations) -> dict[str, list[Candidate]]:
    """Convert the lists from columns to each owner's rows."""
    columns = [getattr(lists, name).tolist() for name in Candidate._fields]
    found = defaultdict(list)
    for owner, candidate in zip(lists.owner.tolist(), map(Candidate, *columns), strict=True):
        found[owner].append(candidate)
    return found
