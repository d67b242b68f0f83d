"""The two training objectives of `nacf`, each a way to split sampled histories into contexts and targets.

Under both, a product's view, cart and purchase stay on one side, so that a target is never in its own context.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from cartgraph.core.sampling import Edges, hash_integers
from cartgraph.core.vocabulary import EVENT_WEIGHTS
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.sampling.memory import expand_runs

VISIT = 0.25  # days: events closer than this are one visit, which the set objective does not split
CONTEXT = 12  # the next product is predicted from at most so many edges
CONTEXT_DROPOUT = 0.2


class Examples(NamedTuple):
    """Training examples, in the order of their customers. The `seed` of each edge is the row of its example."""

    customer: Tensor  # [examples]: a position among the sampled customers
    context: Edges
    targets: Edges
    weights: Tensor  # [targets]


def set_examples(edges: Edges, customers: int, settings: NacfSettings, seed: int) -> Examples:
    """Make one training example of each customer, by splitting their products into a context and targets.

    The targets are the products after a random moment, or else a random share. At least one product is a target, and at
    least one is not. `edges` holds the sampled histories, and `customers` is their number.
    """
    pair = edges.seed << 32 | edges.neighbour
    draw = hash_integers(pair, seed)  # equal for all of a product's edges
    is_anchor = draw == _per_group("amax", draw, edges.seed)  # the product that always stays in the context
    at_random = (draw < int(settings.hidden * 2**32)) | (draw == _per_group("amin", draw, edges.seed))

    first_age = _per_group("amax", edges.age, pair.unique(return_inverse=True)[1])
    is_later = first_age < _per_group("amax", first_age * is_anchor, edges.seed) - VISIT
    looks_forward = hash_integers(edges.seed, seed + 1) < int(settings.forward * 2**32)
    looks_forward &= _per_group("amax", is_later.float(), edges.seed) > 0

    is_target = torch.where(looks_forward, is_later, at_random & ~is_anchor)
    context, targets = (edges.take(rows.nonzero()[:, 0]) for rows in (~is_target, is_target))
    weights = _kind_weights(targets) * torch.exp2(-targets.age / settings.half_life)
    weights /= torch.bincount(targets.seed)[targets.seed].sqrt()  # so that a wholesaler does not dominate the loss
    return Examples(torch.arange(customers, device=pair.device), context, targets, weights)


def next_examples(edges: Edges, customers: int, settings: NacfSettings, seed: int) -> Examples:
    """Make an example of each prefix of each history: predict the next new product from the edges just before it.

    The lines of one order are taken in a random order. Old examples are subsampled, as `keep_probability` says.
    """
    pair = edges.seed << 32 | edges.neighbour
    order = (edges.seed << 32 | hash_integers(pair, seed)).argsort(stable=True)
    oldest_first = edges.seed[order] << 32 | ~edges.age[order].view(torch.int32) & 0x7FFFFFFF
    order = order[oldest_first.argsort(stable=True)]
    edges, pair = edges.take(order), pair[order]

    row = torch.arange(len(pair), device=pair.device)
    earlier = row - _per_group("amin", row, edges.seed)  # how many of the customer's edges come before this one
    is_first_touch = row == _per_group("amin", row, pair.unique(return_inverse=True)[1])
    is_kept = _uniform(pair, seed + 1) < keep_probability(edges.age, settings.half_life)
    target = ((earlier > 0) & is_first_touch & is_kept).nonzero()[:, 0]  # [examples]

    example, back = expand_runs(earlier[target].clamp(max=CONTEXT))  # [context edges]; `back` is 0 for the latest
    stays = ((back == 0) | (_uniform(example * CONTEXT + back, seed + 2) >= CONTEXT_DROPOUT)).nonzero()[:, 0]
    context = edges.take((target[example] - 1 - back)[stays])._replace(seed=example[stays])
    targets = edges.take(target)._replace(seed=torch.arange(len(target), device=pair.device))
    return Examples(edges.seed[target], context, targets, torch.ones_like(targets.age))


def keep_probability(age: Tensor, half_life: float) -> Tensor:
    """Return the probability that an epoch trains on a next-product example of this age in days.

    It is 1 up to one half-life, and halves with each further one.
    """
    return torch.exp2(1 - age / half_life).clamp(max=1)


def _kind_weights(edges: Edges) -> Tensor:
    """Return each edge's weight by its kind of event: view, cart or purchase."""
    return torch.tensor(EVENT_WEIGHTS, device=edges.age.device)[edges.relation // 2]


def _uniform(keys: Tensor, seed: int) -> Tensor:
    """Return a pseudo-random number from 0 to 1 for each key."""
    return hash_integers(keys, seed) / 2**32


def _per_group(reduction: str, values: Tensor, group: Tensor) -> Tensor:
    """Return, for each value, the `amin` or `amax` of its group. Groups are numbered from 0."""
    groups = values.new_zeros(int(group.max()) + 1 if len(group) else 0)
    return groups.scatter_reduce(0, group, values, reduction, include_self=False)[group]
