"""One training step of `nacf`, and its sampled softmax loss."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import vecdot
from torch.nn.functional import softplus

from cartgraph.models.nacf.aggregation import gather
from cartgraph.models.nacf.network import Network
from cartgraph.models.sampling.blocks import Block

MASKED_LOGIT = -1e4


@dataclass(frozen=True)
class TrainingBatch:
    """A mini-batch. The blocks' seed nodes are its examples and then `products`, which start with the negatives.

    Every size is known beforehand, so a step never waits for a GPU.
    """

    blocks: list[Block]
    products: Tensor
    logq_correction: Tensor  # [negatives]: minus the logarithm of each one's chance of being drawn
    masked_cells: Tensor  # the cells of [examples, negatives] that are an example's own product
    target_example: Tensor  # [targets]
    target_column: Tensor  # [targets], in `products`
    target_weight: Tensor  # [targets], which add up to 1

    def loss(self, network: Network) -> Tensor:
        """Return the weighted sampled softmax loss of the targets, with logQ correction of the shared negatives."""
        examples, products = network(self.blocks, len(self.products))
        examples = examples / network.settings.temperature
        bias, negatives = network.bias(self.products), len(self.logq_correction)
        log_partition = self._log_partition(examples, products[:negatives], bias[:negatives] + self.logq_correction)
        target_logit = vecdot(gather(examples, self.target_example), gather(products, self.target_column))
        target_logit = target_logit + gather(bias, self.target_column)
        return softplus(gather(log_partition, self.target_example) - target_logit) @ self.target_weight

    def _log_partition(self, examples: Tensor, negatives: Tensor, bias: Tensor) -> Tensor:
        """Return the log-sum-exp of each example's logits over the negatives.

        Its gradient is that of the mean logit under the softmax, with the softmax held constant. Written so, autograd
        makes no pass over the [examples, negatives] array beyond its matrix products, which makes a fit 8% quicker.
        """
        precision = examples.dtype if examples.is_cpu else torch.bfloat16
        negatives, bias = negatives.to(precision), bias.to(precision)
        with torch.no_grad():
            logits = torch.addmm(bias, examples.to(precision), negatives.T)
            logits.view(-1).index_fill_(0, self.masked_cells, MASKED_LOGIT)
            softmax = logits.softmax(1)
            value = logits.amax(1) - softmax.amax(1).float().log()
        mean_logit = vecdot((softmax @ negatives).float(), examples) + softmax @ bias
        return value + (mean_logit - mean_logit.detach())
