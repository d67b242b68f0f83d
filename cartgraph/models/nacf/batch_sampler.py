"""The mini-batches of `nacf`: sampled blocks for some examples, their targets, and negatives that they share."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime import torchrun
from cartgraph.core.sampling import Sampler
from cartgraph.models.nacf.objectives import Examples, keep_probability, next_examples, set_examples
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.training_batch import TrainingBatch
from cartgraph.models.sampling.memory import event_edges, shuffled
from cartgraph.models.sampling.neighbourhood import Neighbourhood, batch_starts

# Each step costs a pass over the whole embedding table, so a larger shop takes larger steps and not more of them.
STEPS_PER_EPOCH = {"set": 20, "next": 40}
BATCH_SIZES = {"set": (32, 8192), "next": (512, 4096)}  # the least and the most examples in a step
# The batches of about so many examples, a round, are prepared together. Only preparing synchronises with a GPU.
EXAMPLES_PER_ROUND = {"cpu": 2**13, "cuda": 2**18}


class BatchSampler:
    """Cuts a graph's customers into the `TrainingBatch`es of an epoch, with fresh neighbours and negatives."""

    def __init__(self, graph: Graph, sampler: Sampler, settings: NacfSettings, device: torch.device) -> None:
        self.nodes, self.sampler, self.settings, self.device = graph.nodes, sampler, settings, device
        pairs = graph.histories.pairs()
        # Someone with one product has nothing to predict it from, and counts only towards its popularity.
        customers = graph.first_customer + np.flatnonzero(np.bincount(pairs.person) > 1)
        examples = examples_per_epoch(graph, settings)
        size = int(np.clip(examples // STEPS_PER_EPOCH[settings.objective], *BATCH_SIZES[settings.objective]))
        self.steps = min(max(round(examples / size), 1), len(customers))  # in an epoch
        self._rounds = min(-(-self.steps * size // EXAMPLES_PER_ROUND[device.type]), self.steps)
        # Under torchrun each process has its own customers, and draws the neighbours of those alone.
        if len(customers) >= self.steps * torchrun.world_size():
            customers = customers[torchrun.rank() :: torchrun.world_size()]
        self.customers = torch.as_tensor(customers, device=device).contiguous()
        audience = np.bincount(pairs.product, minlength=len(graph.products))
        probabilities = _inclusion_probabilities(np.sqrt(audience), settings.negatives)
        self.negative_probability = torch.from_numpy(probabilities).float().to(device)  # [products]

    def epoch(self, seed: int) -> Iterator[list[TrainingBatch]]:
        """Yield an epoch's batches in rounds, each a list of batches that were prepared together.

        This is the part of training that waits for the neighbour sampler.
        """
        generator = torch.Generator(self.device).manual_seed(seed + torchrun.rank())
        seeds = torch.cat([self.customers, self.negative_probability.nonzero()[:, 0]])
        neighbourhood = Neighbourhood(self.sampler, self.nodes, seeds, self.settings.walk, seed)
        make_examples = next_examples if self.settings.objective == "next" else set_examples
        customers = shuffled(self.customers, generator)
        customer_step = torch.arange(len(customers), device=self.device) * self.steps // len(customers)
        for steps in np.array_split(np.arange(self.steps), self._rounds):
            first, stop = (-(-int(step) * len(customers) // self.steps) for step in (steps[0], steps[-1] + 1))
            histories = neighbourhood.edges(customers[first:stop], neighbourhood.hops[0])
            examples = make_examples(histories, stop - first, self.settings, seed + first)
            nodes, step = (column[first + examples.customer] for column in (customers, customer_step - steps[0]))
            draws = torch.rand(len(steps), len(self.negative_probability), generator=generator, device=self.device)
            yield self._batches(neighbourhood, examples, nodes, step, draws < self.negative_probability)

    def _batches(
        self, neighbourhood: Neighbourhood, examples: Examples, nodes: Tensor, step: Tensor, is_negative: Tensor
    ) -> list[TrainingBatch]:
        """Build a `TrainingBatch` for each training step of one round, which is a run of steps prepared together.

        `nodes` holds each example's customer node, and the sorted `step` the step that it belongs to. `is_negative` is
        a [steps, products] mask of each step's sampled negatives.
        """
        steps, context, targets = len(is_negative), examples.context, examples.targets
        row_in_step = torch.arange(len(step), device=self.device) - batch_starts(step, steps)[step]  # [examples]
        target_step = step[targets.seed]

        def split_by_step(values: Tensor, their_step: Tensor) -> tuple[Tensor, ...]:
            """Split values into one tensor for each step, given the sorted step of each."""
            return values.split(batch_starts(their_step, steps).diff().tolist())

        # Each step scores its negatives and then its other targets. `column` is a product's place among those.
        is_target = torch.zeros_like(is_negative)
        is_target[target_step, targets.neighbour] = True
        scored = torch.stack([is_negative, is_target & ~is_negative], 1).nonzero()
        product_step, only_target, products = scored.T.contiguous()
        column = torch.empty_like(is_negative, dtype=torch.int64)  # [steps, products]
        product_row = torch.arange(len(products), device=self.device)
        column[product_step, products] = product_row - batch_starts(product_step, steps)[product_step]
        is_drawn = only_target == 0

        # An example's own products are no negatives for it, so their cells of [examples, negatives] are masked.
        own_example, order = torch.cat([context.seed, targets.seed]).sort(stable=True)
        own_product, own_step = torch.cat([context.neighbour, targets.neighbour])[order], step[own_example]
        own_cell = row_in_step[own_example] * is_negative.sum(1)[own_step] + column[own_step, own_product]
        clashes = is_negative[own_step, own_product]

        # A step's seed nodes are its examples and then its products. Only the examples have first-hop edges.
        seed_step, order = torch.cat([step, product_step]).sort(stable=True)
        first_hop = context._replace(seed=order.argsort()[context.seed])
        blocks = neighbourhood.batches(torch.cat([nodes, products])[order], seed_step, steps, first_hop=first_hop)

        step_weight = examples.weights.new_zeros(steps).index_add_(0, target_step, examples.weights)
        fields = (
            blocks,
            split_by_step(products, product_step),
            split_by_step(-self.negative_probability[products[is_drawn]].log(), product_step[is_drawn]),
            split_by_step(own_cell[clashes], own_step[clashes]),
            split_by_step(row_in_step[targets.seed], target_step),
            split_by_step(column[target_step, targets.neighbour], target_step),
            split_by_step(examples.weights / step_weight.clamp(min=1e-12)[target_step], target_step),
        )
        return list(map(TrainingBatch, *fields))


def examples_per_epoch(graph: Graph, settings: NacfSettings) -> int:
    """Return about how many training examples an epoch on this graph has."""
    products = np.bincount(graph.histories.pairs().person, minlength=len(graph.customers))
    if settings.objective != "next":
        return int(np.count_nonzero(products > 1))
    edges = event_edges(graph.histories, graph.now)
    person, kept = edges.seed.numpy(), keep_probability(edges.age, settings.half_life).numpy()
    prefixes = np.minimum(products, settings.neighbours) - 1
    return int(np.ceil(kept @ (prefixes[person] / np.bincount(person)[person])))


def _inclusion_probabilities(weights: np.ndarray, expected: int) -> np.ndarray:
    """Return probabilities in proportion to the weights, but at most 1, that add up to about `expected`."""
    for _ in range(10):
        weights = np.minimum(weights * expected / weights.sum(), 1)
    weights[weights.argmax()] = 1  # so that no step is without a negative
    return weights
