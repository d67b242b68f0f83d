"""A training step of `nacf`: tell each customer's hidden products from shared negatives."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import vecdot
from torch.nn.functional import softplus

from cartgraph.models.nacf.aggregation import pick
from cartgraph.models.nacf.network import Network
from cartgraph.models.sampling.blocks import Block


@dataclass(frozen=True)
class TrainingBatch:
    """The blocks' seeds are the customers and then `products`, which start with the negatives.

    Every size is known beforehand, so a step never waits for a GPU.
    """

    blocks: list[Block]
    products: Tensor
    logq_correction: Tensor  # [negatives]: the logarithm of how many products each one represents
    touched: Tensor  # the cells of [customers, negatives] that are a customer's own product, and so no negative
    person: Tensor  # [targets]
    place: Tensor  # [targets], in `products`
    weights: Tensor  # [targets], which add up to 1

    def loss(self, network: Network) -> Tensor:
        """A softmax of each target against the whole catalogue, whose sum is estimated from the negatives."""
        vectors, bias, negatives = network(self.blocks), network.bias(self.products), len(self.logq_correction)
        people, products = vectors.split([len(vectors) - len(self.products), len(self.products)])
        people = people / network.settings.temperature
        wrong = self._log_total(people, products[:negatives], bias[:negatives] + self.logq_correction)
        right = vecdot(pick(people, self.person), pick(products, self.place)) + pick(bias, self.place)
        return softplus(pick(wrong, self.person) - right) @ self.weights

    def _log_total(self, people: Tensor, negatives: Tensor, bias: Tensor) -> Tensor:
        """The log-sum-exp of each customer's logits. It has the gradient of their mean under their own softmax, held
        still, which autograd finds with no pass over the customers-by-negatives array but its products."""
        precision = people.dtype if people.is_cpu else torch.bfloat16
        negatives, bias = negatives.to(precision), bias.to(precision)
        with torch.no_grad():
            logits = torch.addmm(bias, people.to(precision), negatives.T)
            logits.view(-1).index_fill_(0, self.touched, -1e4)
            chances = logits.softmax(1)
            total = logits.amax(1) - chances.amax(1).float().log()
        mean = vecdot((chances @ negatives).float(), people) + chances @ bias
        return total + (mean - mean.detach())
