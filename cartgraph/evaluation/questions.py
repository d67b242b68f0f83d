"""What every model is asked on one split. It is worked out once, so that all get the same customers and negatives."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter
from cartgraph.evaluation import pairs
from cartgraph.evaluation.plan import Group, Plan
from cartgraph.evaluation.splits import NothingToTest, Split
from cartgraph.lists.ranking import seen_exclusions
from cartgraph.models.validation import with_negatives


@dataclass(frozen=True, eq=False)
class Labelled:
    """Real pairs, and for each a random product that its person never touches, in training or afterwards."""

    pairs: Pairs
    real: np.ndarray


@dataclass(frozen=True, eq=False)
class Question:
    answers: Pairs  # its `people` are the customers who are asked
    allowed: CandidateFilter
    labelled: Labelled | None

    @property
    def catalogue(self) -> int:
        return len(self.allowed.products or ())


def ask(split: Split, plan: Plan, seed: int) -> dict[Group, Question]:
    """The plan's groups, less any that has no answer. Where two groups are the same, they share one question."""
    train, available = split.train, split.train.catalogue.available
    answers = _sampled(split.answers, plan.customers, seed)
    histories = train.histories.of(answers.people)
    # A validation pair is known to be real, so a list is not blamed for it.
    known = (split.validation.pairs(),) if split.validation else ()
    new_only = plan.new_only or not split.repeats
    usual = CandidateFilter(
        Ids(train.products[available]), known + seen_exclusions(histories, plan.not_bought, new_only)
    )

    def question(answers: Pairs, allowed: CandidateFilter, products: Ids = train.products) -> Question:
        answers = pairs.compact(reduce(pairs.without, allowed.excluded, answers))
        able = plan.pairs and len(answers)
        return Question(answers, allowed, _labelled(answers, split, products, seed) if able else None)

    found: dict[Group, Question] = {"all": question(answers, usual)}
    if "new" in plan.groups:
        untouched = replace(usual, excluded=known + seen_exclusions(histories, new_only=True))
        found["new"] = found["all"] if new_only else question(answers, untouched)
    if "short" in plan.groups:
        sizes = np.bincount(histories.pairs().person, minlength=len(histories))
        found["short"] = question(pairs.take(answers, sizes[answers.person] <= plan.short_history), usual)
    if "unsold" in plan.groups:
        unsold = Ids(train.products[available & _eventless(train)])
        theirs = pairs.take(answers, unsold.rows_of(answers.products)[answers.product] >= 0)
        found["unsold"] = question(theirs, replace(usual, products=unsold), unsold)
    found = {group: found[group] for group in plan.groups if len(found[group].answers)}
    if not found:
        raise NothingToTest(
            f"The split ({split.description}) leaves nothing that these lists may hold; choose another."
        )
    return found


def validation_pairs(split: Split, seed: int) -> Labelled | None:
    if not split.validation:
        return None
    return _labelled(
        pairs.compact(split.train.target_events(split.validation).pairs()), split, split.train.products, seed + 1
    )


def _sampled(answers: Pairs, most: int | None, seed: int) -> Pairs:
    answers = pairs.compact(answers)
    if most is None:
        return answers
    chosen = np.random.default_rng(seed).permutation(len(answers.people)) < most
    return pairs.compact(pairs.take(answers, chosen[answers.person]))


def _eventless(graph: Graph) -> np.ndarray:
    return np.bincount(graph.events.product, minlength=len(graph.products)) == 0


def _labelled(answers: Pairs, split: Split, products: Ids, seed: int) -> Labelled | None:
    parts = (split.train.histories, split.test, split.validation)
    ever = pairs.joined(*(part.of(answers.people).pairs() for part in parts if part))
    candidates, real = with_negatives(answers, pairs.as_histories(ever), products, seed)
    return Labelled(candidates, real) if real.any() and not real.all() else None
