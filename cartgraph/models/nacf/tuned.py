"""`nacf`: the paper's model, tuned to win. docs/models.md gives the recipe."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cartgraph.core.graph import Graph
from cartgraph.core.histories import Histories
from cartgraph.core.index import Ids, Pairs
from cartgraph.core.model import Allowed, Attended, Training
from cartgraph.core.progress import log, progress
from cartgraph.core.sampling import Sampler
from cartgraph.core.vocabulary import EVENT_NAMES
from cartgraph.models.base import Recommender, as_shares
from cartgraph.models.device import choose_device
from cartgraph.models.nacf.aggregation import Layer
from cartgraph.models.nacf.lessons import Course
from cartgraph.models.nacf.network import Network, Reader
from cartgraph.models.nacf.rounds import sampler_for
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.sampling.blocks import plain_block
from cartgraph.models.sampling.memory import event_edges, joined
from cartgraph.models.sampling.neighbourhood import Neighbourhood, ahead
from cartgraph.models.validation import hold_out

# Training goes on until this many epochs bring validation no gain of this much.
PATIENCE, GAIN = 3, 1.005
# Then it ends on all the data, for this share of the epochs, while the rate falls to nothing.
ENDING = 0.3
# The few weights of attention and bias learn this much faster than the vectors.
HASTE = 3


class Nacf(Recommender[NacfSettings]):
    name = "nacf"
    Settings = NacfSettings
    samples = True
    stored = ("vectors", "bias", "weights", "described", "description", "descriptions")

    def fit(self, graph: Graph, training: Training) -> None:
        # Early stopping holds pairs out anyway, so calibration needs no fit of its own.
        self._fit_on(graph, training)

    def _fit(self, graph: Graph, training: Training) -> None:
        self.device = choose_device(training.device)
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(training.seed)
            network = Network(graph, self.settings).to(self.device)
            trainer = Trainer(network, training, self.device)
            most = round(self.settings.epochs * (1 - ENDING))
            held_out = hold_out(graph, training.seed)
            with progress("Training nacf", self.settings.epochs) as advance:
                epochs = 0
                for epochs, _ in enumerate(self._until_no_gain(trainer, graph, held_out, most), 1):  # noqa: B007
                    advance(1)
                ending = min(max(round(epochs * ENDING / (1 - ENDING)), 2), self.settings.epochs - epochs)
                sampler = sampler_for(graph, training, self.device)
                for _ in trainer.epochs(graph, sampler, ending, fading=True):
                    advance(1)
            log.info("nacf trained for %d epochs on the %s", epochs + ending, self.device.type.upper())
            self._keep(network, *self._around(graph, sampler))

    def _until_no_gain(self, trainer: "Trainer", graph: Graph, held_out: Pairs, most: int) -> Iterator[None]:
        if not len(held_out) or not most:
            return
        rest = graph.hiding(held_out)
        histories = rest.histories.of(held_out.people)
        untouched = Allowed(excluded=(histories.pairs(),))
        sampler = sampler_for(rest, trainer.training, self.device)
        around = self._around(rest, sampler)
        answers = held_out.person * len(self.products) + held_out.product
        best, stalled = 0.0, 0
        with closing(trainer.epochs(rest, sampler, most)) as epochs:
            for _ in epochs:
                yield
                self._keep(trainer.network, *around)
                lists = self.top(histories, 50, untouched)
                found = np.isin(lists.person * len(self.products) + lists.product, answers)
                gain = float((1 / np.log2(lists.rank[found] + 1)).sum())
                best, stalled = (gain, 0) if gain > GAIN * best else (best, stalled + 1)
                if stalled == PATIENCE:
                    break
        self.calibrate(histories, held_out, trainer.training.seed)

    def _around(self, graph: Graph, sampler: Sampler) -> tuple[list[Any], Ids]:
        """The blocks of every product and of the customers who have triples, without events; and those customers."""
        ends = np.unique(np.concatenate([graph.triples.subject, graph.triples.object]))
        described = ends[ends >= graph.first_customer]
        seeds = torch.from_numpy(np.concatenate([np.arange(len(self.products)), described])).to(self.device)
        blocks = Neighbourhood(sampler, graph.nodes, seeds, self.settings.walk[1:], 0).blocks(seeds)
        return [seeds, blocks], Ids(graph.customers[described - graph.first_customer])

    @torch.no_grad()
    def _keep(self, network: Network, around: list[Any], described: Ids) -> None:
        vectors = network.eval().describe(*around).cpu().numpy()
        network.train()
        self.vectors = vectors[: len(self.products)]
        self.bias = network.bias(torch.arange(len(self.products), device=self.device)).cpu().numpy()
        self.weights = {name: value.cpu().numpy() for name, value in network.reader.state_dict().items()}
        # Customers in the same segments share a row. The last row is for everyone else.
        rows, self.description = np.unique(vectors[len(self.products) :], axis=0, return_inverse=True)
        self.described, self.descriptions = described, np.pad(rows, ((0, 1), (0, 0)))
        self.description = np.append(self.description, len(rows))
        self._wake()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._wake()

    def _wake(self) -> None:
        self.reader = Reader(self.settings).to(self.device).requires_grad_(False)
        self.reader.load_state_dict({name: torch.from_numpy(value) for name, value in self.weights.items()})
        self._vectors, self._bias = (torch.as_tensor(part, device=self.device) for part in (self.vectors, self.bias))

    def layer(self, histories: Histories) -> Layer:
        """The first hop of these people, whole: there is no need to sample when nothing is learned."""
        edges = joined([event_edges(histories, self.now)], self.device)
        return Layer.of(plain_block(edges.neighbour, len(histories), edges))

    def tastes(self, histories: Histories) -> Tensor:
        """A unit vector for each person."""
        own = self.descriptions[self.description[self.described.rows_of(histories.people)]]
        return self.reader(self.layer(histories), torch.as_tensor(own, device=self.device), self._vectors)

    def scores(self, histories: Histories) -> Tensor:
        return torch.addmm(self._bias, self.tastes(histories) / self.settings.temperature, self._vectors.T)

    def likeness(self, histories: Histories, person: np.ndarray, product: np.ndarray) -> dict[str, np.ndarray]:
        """For a short list, in order of person: how like the history each candidate is, when it has a say in the
        attention itself."""
        layer = self.layer(histories)
        weights, sources = self.reader.weights(layer, self._vectors).cpu().numpy(), layer.source.cpu().numpy()
        edges = np.append(layer.starts.cpu().numpy(), len(sources))
        candidates = np.searchsorted(person, np.arange(len(histories) + 1))
        found = np.zeros((3, len(person)), np.float32)
        for i in np.flatnonzero((np.diff(edges) > 0) & (np.diff(candidates) > 0)):
            mine, theirs = slice(*edges[i : i + 2]), slice(*candidates[i : i + 2])
            cosines = self.vectors[sources[mine]] @ self.vectors[product[theirs]].T
            cosines[sources[mine, None] == product[theirs]] = 0
            found[:, theirs] = (
                cosines.max(axis=0),
                np.log(weights[mine] @ np.exp(10 * cosines)),
                weights[mine] @ cosines,
            )
        return dict(zip(("nearest", "attended", "mean"), found, strict=True))

    def product_vectors(self) -> np.ndarray:
        return self.vectors

    def attention(self, history: Histories, product: str) -> list[Attended]:
        layer = self.layer(history.over(self.products))
        edges = zip(layer.source, layer.relation, self.reader.weights(layer, self._vectors), strict=True)
        found = [Attended(self.products[int(p)], EVENT_NAMES[int(r) // 2], float(w)) for p, r, w in edges]
        return sorted(found, key=lambda edge: -edge.weight)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        [row] = self.products.find([product])
        if row < 0:
            return {}
        bias = float(self.bias[row])
        return as_shares({"taste": float(self.scores(history.over(self.products))[0, row]) - bias, "popularity": bias})


class Trainer:
    """A network and its optimiser."""

    def __init__(self, network: Network, training: Training, device: torch.device) -> None:
        self.network, self.training, self.device = network, training, device
        self.generator = torch.Generator().manual_seed(training.seed)
        vectors = [network.table, network.words]
        others = [weight for weight in network.parameters() if all(weight is not other for other in vectors)]
        self.optimiser = torch.optim.Adam([{"params": vectors}, {"params": others}], fused=True)

    def epochs(self, graph: Graph, sampler: Sampler, count: int, fading: bool = False) -> Any:
        """Train, pausing after each epoch."""
        self.network.observe(graph)
        course = Course(graph, sampler, self.network.settings, self.device)
        seen, total = 0, len(course.customers)
        drawn: Iterable[Any] = (one for _ in range(count if total else 0) for one in course.draw(self.generator))
        for one in ahead(drawn):
            for lesson in course.lessons(one):
                rate = self.network.settings.rate * (1 - fading * seen / (count * total))
                for group, haste in zip(self.optimiser.param_groups, (1, HASTE), strict=True):
                    group["lr"] = rate * haste
                self.optimiser.zero_grad()
                lesson.loss(self.network).backward()
                self.optimiser.step()
                seen += lesson.blocks[-1].num_dst_nodes() - len(lesson.products)
            if seen % total == 0:
                yield
