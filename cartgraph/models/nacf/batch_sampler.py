"""The lessons that a graph has to give `nacf`: whose products are hidden, and which are the negatives."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime import torchrun
from cartgraph.core.sampling import Edges, Sampler, hash_integers
from cartgraph.core.vocabulary import EVENT_WEIGHTS
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.training_batch import TrainingBatch
from cartgraph.models.sampling.memory import shuffled
from cartgraph.models.sampling.neighbourhood import Neighbourhood, batch_starts

# Each step costs a pass over the whole table of vectors, so a larger shop takes larger steps and not more of them.
STEPS_AN_EPOCH = 20
SMALLEST_BATCH, LARGEST_BATCH = 32, 8192
# The lessons of about so many customers are prepared together. Preparing is all that waits for a GPU.
CUSTOMERS_A_ROUND = {"cpu": 2**13, "cuda": 2**18}
VISIT = 0.25  # days: events closer than this are one visit, within which order says little


class BatchSampler:
    def __init__(self, graph: Graph, sampler: Sampler, settings: NacfSettings, device: torch.device) -> None:
        self.nodes, self.sampler, self.settings, self.device = graph.nodes, sampler, settings, device
        pairs = graph.histories.pairs()
        # Someone with one product has nothing to predict it from, and counts only towards its popularity.
        customers = graph.first_customer + np.flatnonzero(np.bincount(pairs.person) > 1)
        batch = int(np.clip(len(customers) // STEPS_AN_EPOCH, SMALLEST_BATCH, LARGEST_BATCH))
        self.steps = max(round(len(customers) / batch), min(len(customers), 1))  # in an epoch
        self._rounds = -(-self.steps * batch // CUSTOMERS_A_ROUND[device.type])
        # Under torchrun each process has its own customers, and draws the neighbours of those alone.
        if len(customers) >= self.steps * torchrun.world_size():
            customers = customers[torchrun.rank() :: torchrun.world_size()]
        self.customers = torch.as_tensor(customers, device=device).contiguous()
        audience = np.bincount(pairs.product, minlength=len(graph.products))
        self.chances = torch.from_numpy(_chances(np.sqrt(audience), settings.negatives)).float().to(device)
        self._weights = torch.tensor(EVENT_WEIGHTS, device=device)

    def epoch(self, seed: int) -> Iterator[list[TrainingBatch]]:
        """Its lessons, a round at a time. This is the part that waits for the sampler."""
        luck = torch.Generator(self.device).manual_seed(seed + torchrun.rank())
        seeds = torch.cat([self.customers, self.chances.nonzero()[:, 0]])
        around = Neighbourhood(self.sampler, self.nodes, seeds, self.settings.walk, seed)
        customers = shuffled(self.customers, luck)
        step = torch.arange(len(customers), device=self.device) * self.steps // len(customers)
        for steps in np.array_split(np.arange(self.steps), min(self._rounds, self.steps)):
            first, stop = (-(-int(one) * len(customers) // self.steps) for one in (steps[0], steps[-1] + 1))
            is_negative = torch.rand(len(steps), len(self.chances), generator=luck, device=self.device) < self.chances
            yield self._lessons(around, customers[first:stop], step[first:stop] - steps[0], is_negative, seed + first)

    def _lessons(
        self, around: Neighbourhood, customers: Tensor, step: Tensor, is_negative: Tensor, seed: int
    ) -> list[TrainingBatch]:
        """`step` has each customer's, in order, and `is_negative` a row for each step."""
        steps, edges = len(is_negative), around.edges(customers, around.hops[0])
        hidden, edge_step = self._hide(edges, len(customers), seed), step[edges.seed]
        person = edges.seed - batch_starts(step, steps)[edge_step]
        targets, shown, clashes = (
            rows.nonzero()[:, 0] for rows in (hidden, ~hidden, is_negative[edge_step, edges.neighbour])
        )

        is_target = torch.zeros_like(is_negative)
        is_target[edge_step[targets], edges.neighbour[targets]] = True
        product_step, only_target, products = torch.stack([is_negative, is_target & ~is_negative], 1).nonzero().T
        product_step, negatives = product_step.contiguous(), is_negative.sum(1)
        places = torch.empty_like(is_negative, dtype=torch.int64)
        places[product_step, products] = (
            torch.arange(len(products), device=self.device) - batch_starts(product_step, steps)[product_step]
        )
        place = places[edge_step, edges.neighbour]

        def by_step(values: Tensor, theirs: Tensor) -> tuple[Tensor, ...]:
            return values.split(batch_starts(theirs, steps).diff().tolist())

        batch, order = torch.cat([step, product_step]).sort(stable=True)
        seeds, drawn, target_step = torch.cat([customers, products])[order], only_target == 0, edge_step[targets]
        columns = (
            around.batches(seeds, batch, steps, lambda _, found, depth: found if depth else found.take(shown)),
            by_step(products.contiguous(), product_step),
            by_step(-self.chances[products[drawn]].log(), product_step[drawn]),
            by_step((person * negatives[edge_step] + place)[clashes], edge_step[clashes]),
            by_step(person[targets], target_step),
            by_step(place[targets], target_step),
            by_step(self._weigh(edges.take(targets), target_step, steps), target_step),
        )
        return list(map(TrainingBatch, *columns))

    def _weigh(self, targets: Edges, step: Tensor, steps: int) -> Tensor:
        weights = self._weights[targets.relation // 2] * torch.exp2(-targets.age / self.settings.half_life)
        weights /= torch.bincount(targets.seed)[targets.seed].sqrt()  # so that a wholesaler does not drown the rest
        return weights / weights.new_zeros(steps).index_add_(0, step, weights).clamp(min=1e-12)[step]

    def _hide(self, edges: Edges, customers: int, seed: int) -> Tensor:
        """Which edges to predict: those after a random moment, or else a random share. At least one, and never all.

        A product's view, cart and purchase go together, so that a target is never its own neighbour.
        """

        def extreme(how: str, values: Tensor, group: Tensor = edges.seed, groups: int = customers) -> Tensor:
            return values.new_zeros(groups).scatter_reduce(0, group, values, how, include_self=False)[group]

        pair = edges.seed * len(self.chances) + edges.neighbour
        luck = hash_integers(pair, seed)
        kept = luck == extreme("amax", luck)
        at_random = ((luck < int(self.settings.hidden * 2**32)) | (luck == extreme("amin", luck))) & ~kept

        age = extreme("amax", edges.age, pair.unique(return_inverse=True)[1], len(pair))
        later = age < extreme("amax", age * kept) - VISIT
        forward = hash_integers(edges.seed, seed + 1) < int(self.settings.forward * 2**32)
        return torch.where(forward & (extreme("amax", later.float()) > 0), later, at_random)


def _chances(weights: np.ndarray, expected: int) -> np.ndarray:
    """Chances in proportion to the weights, but at most 1, that add up to about `expected`."""
    for _ in range(10):
        weights = np.minimum(weights * expected / weights.sum(), 1)
    weights[weights.argmax()] = 1  # so that no step is without a negative
    return weights
