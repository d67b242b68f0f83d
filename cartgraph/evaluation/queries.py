"""The test queries of one split. They are built once, so that every model gets the same customers and negatives."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter
from cartgraph.evaluation import pairs
from cartgraph.evaluation.options import BacktestOptions, Group
from cartgraph.evaluation.splits import Split
from cartgraph.lists.ranking import seen_exclusions
from cartgraph.models.validation import with_negatives


@dataclass(frozen=True, eq=False)
class LabelledPairs:
    """Person-product pairs with binary labels, for AUC, accuracy and F1.

    `real` is True for a held-out pair and False for a sampled negative, which is a product that the person touches in
    no part of the split.
    """

    pairs: Pairs
    real: np.ndarray


@dataclass(frozen=True, eq=False)
class QuerySet:
    """The test for one customer group: who is ranked for, which products are allowed, and the held-out targets."""

    targets: Pairs  # its `people` are the customers who are asked
    allowed: CandidateFilter
    labelled: LabelledPairs | None

    @property
    def catalogue(self) -> int:
        """The number of products that a list may hold."""
        return len(self.allowed.products or ())


def build_query_sets(split: Split, options: BacktestOptions, seed: int) -> dict[Group, QuerySet]:
    """Build a query set for each of the options' groups that has any targets.

    Two groups that ask exactly the same thing share one object, so that it is ranked once.
    """
    train, available = split.train, split.train.catalogue.available
    targets = _sample_people(split.targets, options.customers, seed)
    histories = train.histories.of(targets.people)
    # Validation pairs are true positives outside the test set, so they are excluded rather than counted as misses.
    known = (split.validation.pairs(),) if split.validation else ()
    new_only = options.new_only or not split.repeats
    default_filter = CandidateFilter(
        Ids(train.products[available]), known + seen_exclusions(histories, options.not_bought, new_only)
    )

    def query_set(targets: Pairs, allowed: CandidateFilter, products: Ids = train.products) -> QuerySet:
        """Build a query set from the targets that `allowed` does not exclude, with negatives from `products`."""
        targets = pairs.compact(reduce(pairs.without, allowed.excluded, targets))
        wants_pairs = options.pairs and len(targets)
        return QuerySet(targets, allowed, _add_negatives(targets, split, products, seed) if wants_pairs else None)

    groups: dict[Group, QuerySet] = {"all": query_set(targets, default_filter)}
    if "new" in options.groups:
        untouched = replace(default_filter, excluded=known + seen_exclusions(histories, new_only=True))
        groups["new"] = groups["all"] if new_only else query_set(targets, untouched)
    if "short" in options.groups:
        sizes = np.bincount(histories.pairs().person, minlength=len(histories))
        groups["short"] = query_set(pairs.take(targets, sizes[targets.person] <= options.short_history), default_filter)
    if "unsold" in options.groups:
        unsold = Ids(train.products[available & _has_no_events(train)])
        unsold_targets = pairs.take(targets, unsold.rows_of(targets.products)[targets.product] >= 0)
        groups["unsold"] = query_set(unsold_targets, replace(default_filter, products=unsold), unsold)
    return {group: groups[group] for group in options.groups if len(groups[group].targets)}


def validation_pairs(split: Split, seed: int) -> LabelledPairs | None:
    """The split's validation pairs with sampled negatives, for calibration, or None if it has no validation part."""
    if not split.validation:
        return None
    return _add_negatives(
        pairs.compact(split.train.target_events(split.validation).pairs()), split, split.train.products, seed + 1
    )


def _sample_people(targets: Pairs, most: int | None, seed: int) -> Pairs:
    """Keep all the targets of a random sample of at most `most` people."""
    targets = pairs.compact(targets)
    if most is None:
        return targets
    chosen = np.random.default_rng(seed).permutation(len(targets.people)) < most
    return pairs.compact(pairs.take(targets, chosen[targets.person]))


def _has_no_events(graph: Graph) -> np.ndarray:
    """Return a mask of the graph's products that have no event."""
    return np.bincount(graph.events.product, minlength=len(graph.products)) == 0


def _add_negatives(targets: Pairs, split: Split, products: Ids, seed: int) -> LabelledPairs | None:
    """Label the targets as positives and sample negatives from `products`. Returns None if either class is empty."""
    parts = (split.train.histories, split.test, split.validation)
    touched = pairs.joined(*(part.of(targets.people).pairs() for part in parts if part))
    candidates, real = with_negatives(targets, pairs.as_histories(touched), products, seed)
    return LabelledPairs(candidates, real) if real.any() and not real.all() else None
