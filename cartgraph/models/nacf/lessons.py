"""The training steps of `nacf`: hide some of each customer's products, and tell them from shared negatives."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from cartgraph.core import ranks
from cartgraph.core.graph import Graph
from cartgraph.core.sampling import Edges, Sampler, scramble
from cartgraph.core.vocabulary import EVENT_WEIGHTS
from cartgraph.models.nacf.aggregation import pick
from cartgraph.models.nacf.network import Network
from cartgraph.models.nacf.rounds import rounds
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.sampling.blocks import Block
from cartgraph.models.sampling.neighbourhood import Neighbourhood

# Each step costs a pass over the whole table of vectors, so a larger shop takes larger steps and not more of them.
STEPS_AN_EPOCH = 20
SMALLEST_BATCH, LARGEST_BATCH = 32, 8192
VISIT = 0.25  # days: events closer than this are one visit, within which order says little


@dataclass(frozen=True)
class Lesson:
    """One step. The blocks' seeds are the customers and then `products`, which start with the negatives."""

    blocks: list[Block]
    products: Tensor
    chances: Tensor  # [negatives]: of being drawn as one
    touched: tuple[Tensor, Tensor]  # customers, and places in `products` that are no negatives for them
    targets: tuple[Tensor, Tensor]  # customers, and the places of their hidden products
    weights: Tensor  # [targets]

    def loss(self, network: Network) -> Tensor:
        """A softmax of each target against the whole catalogue, whose sum is estimated from the negatives."""
        vectors, bias, negatives = network(self.blocks), network.bias(self.products), len(self.chances)
        people, products = vectors.split([len(vectors) - len(self.products), len(self.products)])
        people = people / network.settings.temperature
        with torch.autocast(people.device.type, torch.bfloat16, enabled=people.is_cuda):
            logits = torch.addmm(bias[:negatives] - self.chances.log(), people, products[:negatives].T)
        logits.data[self.touched] = -1e4  # their gradient is then zero of itself, with no mask to carry backwards
        person, place = self.targets
        right = (pick(people, person) * pick(products, place)).sum(1) + pick(bias, place)
        losses = softplus(pick(logits.float().logsumexp(1), person) - right)
        return losses @ self.weights / self.weights.sum().clamp(min=1e-12)


@dataclass(frozen=True)
class Round:
    """Some steps' customers and negatives, and the neighbourhood of them all."""

    around: Neighbourhood
    steps: list[tuple[Tensor, Tensor]]
    seed: int
    size: int  # how many customers it has, in all processes together


class Course:
    """The lessons that one graph has to give."""

    def __init__(self, graph: Graph, sampler: Sampler, settings: NacfSettings, device: torch.device) -> None:
        self.graph, self.sampler, self.settings, self.device = graph, sampler, settings, device
        pairs = graph.histories.pairs()
        # Someone with one product has nothing to predict it from, and counts only towards its popularity.
        self.customers = torch.from_numpy(graph.first_customer + np.flatnonzero(np.bincount(pairs.person) > 1))
        self.batch = int(np.clip(len(self.customers) // STEPS_AN_EPOCH, SMALLEST_BATCH, LARGEST_BATCH))
        audience = np.bincount(pairs.product, minlength=len(graph.products))
        self.chances = torch.from_numpy(_chances(np.sqrt(audience), settings.negatives)).float().to(device)
        self._weights = torch.tensor(EVENT_WEIGHTS, device=device)
        self._place = torch.empty(len(graph.products), dtype=torch.int64, device=device)

    def draw(self, generator: torch.Generator) -> Iterator[Round]:
        """One epoch's rounds. This is the part that waits for the sampler."""
        for some, seed in rounds(self.customers, generator, 4 * self.batch if self.batch > 2048 else 2**16):
            batches = some.to(self.device).tensor_split(max(round(len(some) / self.batch), 1))
            # Under torchrun each process takes a share of every step, and draws the neighbours of that share alone.
            batches = tuple(one[ranks.own() :: ranks.count()] if len(one) >= ranks.count() else one for one in batches)
            luck = torch.Generator(self.device).manual_seed(seed)
            drawn = torch.rand(len(batches), len(self.chances), generator=luck, device=self.device) < self.chances
            seeds = torch.cat([*batches, drawn.any(0).nonzero()[:, 0]])
            around = Neighbourhood(self.sampler, self.graph.nodes, seeds, self.settings.walk, seed)
            yield Round(around, list(zip(batches, drawn, strict=True)), seed, len(some))

    def lessons(self, round: Round) -> Iterator[Lesson]:
        for customers, is_negative in round.steps:
            yield self._lesson(round, customers, is_negative)

    def _lesson(self, round: Round, customers: Tensor, is_negative: Tensor) -> Lesson:
        edges = round.around.edges(customers, round.around.hops[0])
        hidden = self._hide(edges, len(customers), round.seed)
        targets = edges.take(hidden.nonzero()[:, 0])
        negatives = is_negative.nonzero()[:, 0]
        products = torch.cat([negatives, targets.neighbour[~is_negative[targets.neighbour]].unique()])
        self._place[products] = torch.arange(len(products), device=self.device)
        clashes = is_negative[edges.neighbour].nonzero()[:, 0]

        weights = self._weights[targets.relation // 2] * torch.exp2(-targets.age / self.settings.half_life)
        weights /= torch.bincount(targets.seed)[targets.seed].sqrt()  # so that a wholesaler does not drown the rest
        shown = (~hidden).nonzero()[:, 0]
        return Lesson(
            round.around.blocks(torch.cat([customers, products]), lambda _, e, depth: e if depth else e.take(shown)),
            products,
            self.chances[negatives],
            (edges.seed[clashes], self._place[edges.neighbour[clashes]]),
            (targets.seed, self._place[targets.neighbour]),
            weights,
        )

    def _hide(self, edges: Edges, customers: int, seed: int) -> Tensor:
        """Which edges to predict: those after a random moment, or else a random share. At least one, and never all.

        A product's view, cart and purchase go together, so that a target is never its own neighbour.
        """

        def extreme(how: str, values: Tensor, group: Tensor = edges.seed, groups: int = customers) -> Tensor:
            return values.new_zeros(groups).scatter_reduce(0, group, values, how, include_self=False)[group]

        pair = edges.seed * len(self.chances) + edges.neighbour
        luck = scramble(pair, seed)
        kept = luck == extreme("amax", luck)
        at_random = ((luck < int(self.settings.hidden * 2**32)) | (luck == extreme("amin", luck))) & ~kept

        age = extreme("amax", edges.age, pair.unique(return_inverse=True)[1], len(pair))
        later = age < extreme("amax", age * kept) - VISIT
        forward = scramble(edges.seed, seed + 1) < int(self.settings.forward * 2**32)
        return torch.where(forward & (extreme("amax", later.float()) > 0), later, at_random)


def _chances(weights: np.ndarray, expected: int) -> np.ndarray:
    """Chances in proportion to the weights, but at most 1, that add up to about `expected`."""
    for _ in range(10):
        weights = np.minimum(weights * expected / weights.sum(), 1)
    return weights
