"""`nacf`: the paper's model, tuned to win. docs/models.md gives the recipe."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.data.array_ops import unique_sorted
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
from cartgraph.models.nacf.history_similarity import SHARPNESS, HistorySimilarity, history_similarity
from cartgraph.models.nacf.network import CustomerEncoder, Network
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.trainer import Trainer
from cartgraph.models.sampling.blocks import Block, plain_block
from cartgraph.models.sampling.cache import sampler_for
from cartgraph.models.sampling.memory import event_edges, joined
from cartgraph.models.sampling.neighbourhood import Neighbourhood
from cartgraph.models.selection import Mask, top_k
from cartgraph.models.validation import hold_out

GAIN = 1.005  # on validation, anything less than this factor is noise
# Attention that depends on the candidate costs a pass over the history for each, so only so many get it.
SHORT_LIST = 100
UPDATE_EPOCHS = 1
MUCH_NEW = 0.3  # with this share of new events, a refit takes as many epochs as the first fit
VALIDATION_CELLS = 2**27  # scored after each epoch, so a large catalogue validates on fewer people
COPIES_OF_THE_TABLE = 10  # in training: weights, gradients, Adam's two, and those that validation makes


@dataclass(frozen=True)
class Described:
    """The nodes whose vectors a fitted model keeps, with their blocks: products, then customers with triples."""

    nodes: Tensor
    blocks: list[Block]
    customers: Ids


class Nacf(Recommender[NacfSettings]):
    name = "nacf"
    Settings = NacfSettings
    samples = True
    bytes_an_event = 400
    _events = 0  # how many it was last fitted on
    learned: dict[str, Any]  # the whole network, to go on from
    # Training goes on until `patience` epochs bring validation no gain. Then it ends on all the data, for this share
    # of the epochs, while the rate falls to nothing.
    patience, ending = 5, 0.45
    stored = ("epochs", "learned", "vectors", "bias", "weights", "described", "description", "descriptions")

    def fit(self, graph: Graph, options: FitOptions) -> None:
        # Early stopping holds pairs out anyway, so calibration needs no fit of its own.
        self._resuming = 0
        self._fit_on(graph, options)

    def refit(self, graph: Graph, options: FitOptions) -> None:
        """Go on from the weights so far: for as long as a fit's ending, and longer when much is new."""
        new = 1 - self._events / len(graph.events)
        self._resuming = max(round(self.epochs * float(np.clip(new / MUCH_NEW, self.ending, 1))), 1)
        self._fit_on(graph, options)

    def update(self, graph: Graph, options: FitOptions) -> None:
        self._resuming = min(self.epochs, UPDATE_EPOCHS)
        self._fit_on(graph, options)

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        self.device, self._events = choose_device(options.device), len(graph.events)
        copies = COPIES_OF_THE_TABLE if self.device.type == "cpu" else 2
        needed = 4 * copies * graph.first_customer * self.settings.dimension
        require_memory(needed, "Training nacf", "lower dimension under [models.nacf] in cartgraph.toml")
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(options.seed)
            with spinner("Preparing nacf"):
                network = Network(graph, self.settings).to(self.device)
                sampler = sampler_for(graph, options, self.device)
                described = self._describe(graph, sampler)
            with progress("Training nacf", self._resuming or self.settings.epochs) as advance:
                trainer = Trainer(network, options.seed, advance)
                if ending := self._resuming:
                    network.inherit(self.learned)
                else:
                    first = self._until_no_gain(trainer, graph, options, described)
                    wanted = max(round(first * self.ending / (1 - self.ending)), 2) if first else self.settings.epochs
                    ending = min(wanted, self.settings.epochs - first)
                    self.epochs = first + ending
                    advance(self.settings.epochs - self.epochs)
                list(trainer.epochs(graph, sampler, ending, decay=True))
            self.learned = network.learned()
            self._keep(network, described)

    def _until_no_gain(self, trainer: Trainer, graph: Graph, options: FitOptions, described: Described) -> int:
        """Train without some validation pairs, and calibrate on them. Returns the number of epochs."""
        held_out = hold_out(graph, options.seed, most=int(np.clip(VALIDATION_CELLS / len(self.products), 300, 2000)))
        most = int(self.settings.epochs * (1 - self.ending))
        if not len(held_out) or not most:
            return 0
        rest = graph.hiding(held_out)
        histories = rest.histories.of(held_out.people)
        untouched = CandidateFilter(excluded=(histories.pairs(),))
        gains = [0.0]
        with closing(trainer.epochs(rest, sampler_for(rest, options, self.device), most)) as epochs:
            for _ in epochs:
                self._keep(trainer.network, described)
                # Under torchrun all must stop together, whatever their processors' rounding.
                gains.append(torchrun.all_gather(self._gain(histories, untouched, held_out))[0])
                if len(gains) > self.patience and max(gains[-self.patience :]) <= GAIN * max(gains[: -self.patience]):
                    break
        if len(gains) > 1:
            self.calibrate(histories, held_out, options.seed)
        return len(gains) - 1

    def _gain(self, histories: Histories, allowed: CandidateFilter, targets: Pairs) -> float:
        """The discounted gain of the top 50, before the candidates have their say."""
        n, plain = min(50, len(self.products)), super()._top_of_batch
        lists = torch.cat([plain(batch, mask, n)[1] for batch, mask in self._masked_batches(histories, allowed)])
        places = np.nonzero(lists.cpu().numpy()[targets.person] == targets.product[:, None])[1]
        return float((1 / np.log2(places + 2)).sum())

    def _describe(self, graph: Graph, sampler: Sampler) -> Described:
        ends = unique_sorted(np.concatenate([graph.triples.subject, graph.triples.object]))
        customers = ends[ends >= graph.first_customer]
        nodes = torch.from_numpy(np.concatenate([np.arange(len(self.products)), customers])).to(self.device)
        blocks = Neighbourhood(sampler, graph.nodes, nodes, self.settings.walk[1:], 0).blocks(nodes)
        return Described(nodes, blocks, Ids(graph.customers[customers - graph.first_customer]))

    @torch.no_grad()
    def _keep(self, network: Network, described: Described) -> None:
        vectors = network.eval().describe(described.nodes, described.blocks).cpu().numpy()
        network.train()
        self.vectors = vectors[: len(self.products)]
        self.bias = network.bias(torch.arange(len(self.products), device=self.device)).cpu().numpy()
        self.weights = {name: value.cpu().numpy() for name, value in network.reader.state_dict().items()}
        # Customers in the same segments share a row. The last row is for everyone else.
        theirs = vectors[len(self.products) :]
        _, first, self.description = np.unique(theirs.sum(axis=1, dtype=float), True, True)
        rows = theirs[first]
        self.described, self.descriptions = described.customers, np.pad(rows, ((0, 1), (0, 0)))
        self.description = np.append(self.description, len(rows))
        self._build_scorer()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._build_scorer()

    def _build_scorer(self) -> None:
        self.reader = CustomerEncoder(self.settings).to(self.device).requires_grad_(False)
        self.reader.load_state_dict({name: torch.from_numpy(value) for name, value in self.weights.items()})
        self._vectors, self._bias = (torch.as_tensor(part, device=self.device) for part in (self.vectors, self.bias))

    def layer(self, histories: Histories) -> Layer:
        """The first hop of these people, whole: there is no need to sample when nothing is learned."""
        edges = joined([event_edges(histories, self.now)], self.device)
        return Layer.of(plain_block(edges.neighbour, len(histories), edges))

    def customer_embeddings(self, histories: Histories) -> Tensor:
        """A unit vector for each person."""
        own = self.descriptions[self.description[self.described.rows_of(histories.people)]]
        return self.reader(self.layer(histories), torch.as_tensor(own, device=self.device), self._vectors)

    def scores(self, histories: Histories) -> Tensor:
        return self.scores_over(self.customer_embeddings(histories), slice(None))

    def scores_over(self, customer_embeddings: Tensor, products: np.ndarray | slice) -> Tensor:
        """[people, products], before the candidates have their say."""
        return torch.addmm(
            self._bias[products], customer_embeddings / self.settings.temperature, self._vectors[products].T
        )

    def scores_at(self, customer_embeddings: Tensor, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """The same for some pairs."""
        cosines = torch.linalg.vecdot(customer_embeddings[person], self._vectors[product])
        return (cosines / self.settings.temperature + self._bias[product]).cpu().numpy()

    def _top_of_batch(self, batch: Histories, mask: Mask, n: int) -> tuple[Tensor, Tensor]:
        """The candidate's say only ever raises a score, so the short list stays ahead of the rest."""
        if not self.settings.steered:
            return super()._top_of_batch(batch, mask, n)
        scores, products = super()._top_of_batch(batch, mask, min(max(n, SHORT_LIST), len(self.products)))
        lift = self._lift(batch, np.full(len(batch), products.shape[1]), products.flatten())
        scores, places = top_k(scores + lift.view_as(scores), n)
        return scores, products.gather(1, places)

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        if len(person) * self.settings.dimension < len(batch) * len(self.products) and (product >= 0).all():
            scores = self.scores_at(self.customer_embeddings(batch), person, product)
        else:
            scores = super()._pair_scores(batch, person, product)
        if self.settings.steered:
            lift = self._lift(batch, np.bincount(person, minlength=len(batch)), product.clip(0))
            scores += lift.cpu().numpy() * (product >= 0)
        return scores

    def _lift(self, histories: Histories, asked: np.ndarray, product: Tensor | np.ndarray) -> Tensor:
        like = self.history_similarity(histories, asked, product)
        return self.settings.candidate / self.settings.temperature * (like.attended - like.mean)

    def history_similarity(
        self, histories: Histories, asked: np.ndarray, product: Tensor | np.ndarray
    ) -> HistorySimilarity:
        """Person `i`'s candidates are the next `asked[i]` of `product`."""
        layer, product = self.layer(histories), torch.as_tensor(product, device=self.device)
        return history_similarity(layer, self.reader.weights(layer, self._vectors), self._vectors, asked, product)

    def product_vectors(self) -> np.ndarray:
        return self.vectors

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        layer = self.layer(history.reindex(self.products))
        weights, [row] = self.reader.weights(layer, self._vectors), self.products.find([product])
        if row >= 0 and self.settings.attention == "att":
            cosines = self._vectors[layer.source] @ self._vectors[row] * (layer.source != row)
            weights = torch.lerp(weights, layer.softmax(weights.log() + SHARPNESS * cosines), self.settings.candidate)
        edges = zip(layer.source, layer.relation, weights, strict=True)
        found = [AttentionWeight(self.products[int(p)], EVENT_NAMES[int(r) // 2], float(w)) for p, r, w in edges]
        return sorted(found, key=lambda edge: -edge.weight)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        [row] = self.products.find([product])
        if row < 0:
            return {}
        bias = float(self.bias[row])
        score = self.raw_score(history, Pairs.from_ids(history.people.values, [product]))[0]
        return as_shares({"taste": float(score) - bias, "popularity": bias})
