"""`nacf` as a recommender: early stopping, warm starts, and scoring from precomputed product embeddings."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.array_ops import is_in, unique_sorted
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import AttentionWeight, CandidateFilter, FitOptions
from cartgraph.core.runtime import torchrun
from cartgraph.core.runtime.memory import require_memory
from cartgraph.core.runtime.progress import progress, spinner
from cartgraph.core.sampling import Sampler
from cartgraph.core.vocabulary import EVENT_NAMES
from cartgraph.models.base import Recommender, as_shares
from cartgraph.models.device import choose_device
from cartgraph.models.nacf.aggregation import Layer
from cartgraph.models.nacf.encoder import CustomerEncoder
from cartgraph.models.nacf.network import Network
from cartgraph.models.nacf.objectives import CONTEXT
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.trainer import Trainer
from cartgraph.models.sampling.blocks import Block, plain_block
from cartgraph.models.sampling.cache import sampler_for
from cartgraph.models.sampling.memory import event_edges, joined
from cartgraph.models.sampling.neighbourhood import Neighbourhood
from cartgraph.models.validation import hold_out

MIN_IMPROVEMENT = 1.005  # on validation, a smaller factor is noise
UPDATE_EPOCHS = 1
FULL_REFIT_SHARE = 0.3  # with this share of new events, a refit takes as many epochs as the first fit
VALIDATION_SCORES = 2**27  # computed after each epoch, so a large catalogue validates on fewer people
TABLE_COPIES = 10  # of the embeddings in training: weights, gradients, Adam's two, and those that validation makes
# The names of a score's two parts in an explanation.
TASTE, POPULARITY = "fits their taste", "popularity"


@dataclass(frozen=True)
class ExportedNodes:
    """The nodes whose embeddings a fitted model keeps, with their blocks: products, then customers with triples."""

    nodes: Tensor
    blocks: list[Block]
    customers: Ids


class Nacf(Recommender[NacfSettings]):
    """A two-tower graph neural network: a score is the scaled cosine of a customer and a product, plus a bias.

    Training stops early once `patience` epochs bring no gain on held-out pairs. It then finishes on all the data, for
    `decay_share` of the epochs, while the learning rate falls to zero.
    """

    name = "nacf"
    Settings = NacfSettings
    samples = True
    bytes_an_event = 400
    patience, decay_share = 5, 0.45
    stored = (
        *("objective", "epochs", "checkpoint", "vectors", "bias", "encoder_weights"),
        *("customers", "segment_row", "segment_vectors"),
    )
    checkpoint: dict[str, Any] | None = None  # the whole network, to warm-start from
    _fitted_events = 0

    def fit(self, graph: Graph, options: FitOptions) -> None:
        """Train from scratch. The objective "auto" becomes "next" for a sequential log, and "set" otherwise."""
        # Early stopping holds pairs out anyway, so calibration needs no fit of its own.
        self._warm_epochs = 0
        self.objective = self.settings.objective
        if self.objective == "auto":
            self.objective = "next" if is_sequential(graph) else "set"
        self._fit_on(graph, options)

    def refit(self, graph: Graph, options: FitOptions) -> None:
        """Warm-start, and train for as long as a fit's final phase, or longer when many events are new."""
        new = 1 - self._fitted_events / len(graph.events)
        self._warm_epochs = max(round(self.epochs * float(np.clip(new / FULL_REFIT_SHARE, self.decay_share, 1))), 1)
        self._fit_on(graph, options)

    def update(self, graph: Graph, options: FitOptions) -> None:
        """Warm-start, and train for one epoch. A model with no checkpoint is fitted afresh."""
        self._warm_epochs = UPDATE_EPOCHS if self.checkpoint else 0
        self._fit_on(graph, options)

    @property
    def _resolved_settings(self) -> NacfSettings:
        """The settings, with the objective that `auto` stood for at the first fit."""
        return self.settings.model_copy(update={"objective": self.objective})

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Train the network, from the checkpoint or else with early stopping, and export it for scoring."""
        self.device, self._fitted_events = choose_device(options.device), len(graph.events)
        copies = TABLE_COPIES if self.device.type == "cpu" else 2
        needed = 4 * copies * graph.first_customer * self.settings.dimension
        require_memory(needed, "Training nacf", "lower dimension under [models.nacf] in cartgraph.toml")
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(options.seed)
            with spinner("Preparing nacf"):
                network = Network(graph, self._resolved_settings).to(self.device)
                sampler = sampler_for(graph, options, self.device)
                exported = self._exported_nodes(graph, sampler)
            with progress("Training nacf", self._warm_epochs or self.settings.epochs) as advance:
                trainer = Trainer(network, options.seed, advance)
                if self._warm_epochs and self.checkpoint:
                    network.warm_start(self.checkpoint)
                    final_epochs = self._warm_epochs
                else:
                    first_epochs = self._train_with_early_stopping(trainer, graph, options, exported)
                    final_epochs = self._final_epochs(first_epochs)
                    self.epochs = first_epochs + final_epochs
                    advance(self.settings.epochs - self.epochs)
                list(trainer.epochs(graph, sampler, final_epochs, decay=True))
            self.checkpoint = network.checkpoint()
            self._export(network, exported)

    def _final_epochs(self, first_epochs: int) -> int:
        """Return how many epochs to train with a decaying learning rate, after `first_epochs` with early stopping."""
        if not first_epochs:
            return self.settings.epochs
        wanted = max(round(first_epochs * self.decay_share / (1 - self.decay_share)), 2)
        return min(wanted, self.settings.epochs - first_epochs)

    def _train_with_early_stopping(
        self, trainer: Trainer, graph: Graph, options: FitOptions, exported: ExportedNodes
    ) -> int:
        """Train with some pairs held out until their DCG stops improving, and calibrate on them.

        Returns the number of epochs trained, which is 0 if there is nothing to hold out or no epoch to spare.
        """
        people = int(np.clip(VALIDATION_SCORES / len(self.products), 300, 2000))
        held_out = hold_out(graph, options.seed, most=people)
        max_epochs = int(self.settings.epochs * (1 - self.decay_share))
        if not len(held_out) or not max_epochs:
            return 0
        rest = graph.hiding(held_out)
        histories, gains = rest.histories.of(held_out.people), [0.0]
        with closing(trainer.epochs(rest, sampler_for(rest, options, self.device), max_epochs)) as epochs:
            for _ in epochs:
                self._export(trainer.network, exported)
                # Under torchrun all must stop together, whatever their processors' rounding.
                gains.append(torchrun.all_gather(self._validation_dcg(histories, held_out))[0])
                earlier, recent = gains[: -self.patience], gains[-self.patience :]
                if earlier and max(recent) <= MIN_IMPROVEMENT * max(earlier):
                    break
        if len(gains) > 1:
            self.calibrate(histories, held_out, options.seed)
        return len(gains) - 1

    def _validation_dcg(self, histories: Histories, held_out: Pairs) -> float:
        """Return the summed discounted cumulative gain of the top 50 untouched products."""
        lists = self.top(histories, 50, CandidateFilter(excluded=(histories.pairs(),)))
        hit = is_in(lists.person << 32 | lists.product, held_out.person << 32 | held_out.product)
        return float((1 / np.log2(lists.rank[hit] + 1)).sum())

    def _exported_nodes(self, graph: Graph, sampler: Sampler) -> ExportedNodes:
        """Return the nodes whose embeddings are kept for scoring, with their sampled blocks of triples."""
        ends = unique_sorted(np.concatenate([graph.triples.subject, graph.triples.object]))
        customers = ends[ends >= graph.first_customer]
        nodes = torch.from_numpy(np.concatenate([np.arange(len(self.products)), customers])).to(self.device)
        blocks = Neighbourhood(sampler, graph.nodes, nodes, self.settings.walk[1:], 0).blocks(nodes)
        return ExportedNodes(nodes, blocks, Ids(graph.customers[customers - graph.first_customer]))

    @torch.no_grad()
    def _export(self, network: Network, exported: ExportedNodes) -> None:
        """Copy from the network what scoring needs: product embeddings, biases, the encoder and segment embeddings."""
        vectors = network.eval().embed(exported.nodes, exported.blocks).cpu().numpy()
        network.train()
        self.vectors, customer_vectors = np.split(vectors, [len(self.products)])
        self.bias = network.bias(torch.arange(len(self.products), device=self.device)).cpu().numpy()
        self.encoder_weights = {name: value.cpu().numpy() for name, value in network.encoder.state_dict().items()}
        # Customers in the same segments share a row. The last row, all zeros, is for everyone else.
        _, first, row = np.unique(customer_vectors.sum(axis=1, dtype=float), return_index=True, return_inverse=True)
        self.customers, self.segment_row = exported.customers, np.append(row, len(first))
        self.segment_vectors = np.pad(customer_vectors[first], ((0, 1), (0, 0)))
        self._build_scorer()

    def restore(self, state: dict[str, Any]) -> None:
        """Set the learned attributes from what `state` returned, and rebuild the encoder."""
        super().restore(state)
        self._build_scorer()

    def _build_scorer(self) -> None:
        """Build the customer encoder from the exported weights, and put it and the embeddings on the device."""
        self.encoder = CustomerEncoder(self._resolved_settings).to(self.device).requires_grad_(False)
        self.encoder.load_state_dict({name: torch.from_numpy(value) for name, value in self.encoder_weights.items()})
        self._vectors, self._bias = (torch.as_tensor(part, device=self.device) for part in (self.vectors, self.bias))

    def first_hop(self, histories: Histories) -> Layer:
        """Return these people's edges for the encoder: all of them, or the latest few for next-product prediction."""
        edges = joined([event_edges(histories, self.now)], self.device)
        layer = Layer.of(plain_block(edges.neighbour, len(histories), edges))
        if self.objective == "next" and (layer.position >= CONTEXT).any():
            edges = edges.take((layer.position < CONTEXT).nonzero()[:, 0])
            layer = Layer.of(plain_block(edges.neighbour, len(histories), edges))
        return layer

    def encode(self, people: Ids, layer: Layer) -> tuple[Tensor, Tensor]:
        """Return a unit vector for each person from their `first_hop`, and the attention weight of each edge."""
        segments = self.segment_vectors[self.segment_row[self.customers.rows_of(people)]]
        return self.encoder(layer, torch.as_tensor(segments, device=self.device), self._vectors)

    def scores(self, histories: Histories) -> Tensor:
        """Return [people, products] logits: the cosine divided by the temperature, plus the product's bias."""
        embeddings, _ = self.encode(histories.people, self.first_hop(histories))
        return torch.addmm(self._bias, embeddings / self.settings.temperature, self._vectors.T)

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return each pair's logit, by one dot product per pair unless scoring the whole catalogue is less work."""
        if len(person) * self.settings.dimension >= len(batch) * len(self.products) or (product < 0).any():
            return super()._pair_scores(batch, person, product)
        embeddings, _ = self.encode(batch.people, self.first_hop(batch))
        cosines = torch.linalg.vecdot(embeddings[person], self._vectors[product])
        return (cosines / self.settings.temperature + self._bias[product]).cpu().numpy()

    def product_vectors(self) -> np.ndarray:
        """Return the products' unit embeddings."""
        return self.vectors

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        """Return the weights with which the encoder pools this history. They are the same for every product."""
        layer = self.first_hop(history.reindex(self.products))
        edges = zip(layer.source, layer.relation, self.encode(history.people, layer)[1], strict=True)
        found = [AttentionWeight(self.products[int(p)], EVENT_NAMES[int(r) // 2], float(w)) for p, r, w in edges]
        return sorted(found, key=lambda edge: -edge.weight)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Split the score into its two terms, the cosine and the bias."""
        [row] = self.products.find([product])
        if row < 0:
            return {}
        bias = float(self.bias[row])
        score = self.raw_score(history, Pairs.from_ids(history.people.values, [product]))[0]
        return as_shares({TASTE: float(score) - bias, POPULARITY: bias})


def is_sequential(graph: Graph) -> bool:
    """Return whether the log is sequential: most consecutive products of a person have different times.

    The lines of one basket share a time, and so have no order.
    """
    events = graph.events
    is_step = (np.diff(events.person) == 0) & (np.diff(events.product) != 0)
    return bool(2 * np.count_nonzero(is_step & (np.diff(events.time) > 0)) > np.count_nonzero(is_step))
