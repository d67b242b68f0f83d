"""KCF's embedding of the knowledge graph, tail = head + relation (sections 1.1.2 and 4.3)."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.progress import progress
from cartgraph.core.vocabulary import EVENT_TYPES, PURCHASE, VIEW
from cartgraph.models.base import Recommender
from cartgraph.models.cooccurrence import partners
from cartgraph.models.interest import interaction_matrix, popularity, with_ties_broken
from cartgraph.models.kcf.settings import TransESettings

BATCH = 2048
NEGATIVES = 128  # false tails, shared by a batch
TEMPERATURE = 0.15


class WeightedTriples(NamedTuple):
    """Weighted training triples, as parallel columns."""

    head: np.ndarray
    relation: np.ndarray
    tail: np.ndarray
    weight: np.ndarray


class TransE(Recommender[TransESettings]):
    """TransE (Bordes et al., 2013). Ranks products by their distance from the customer plus the relation BOUGHT."""

    name = "transe"
    Settings = TransESettings
    stored = ("popularity", "customers", "customer_vectors", "vectors", "translations")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Train embeddings on all triples, and keep those of the products, the customers and the kinds of event."""
        self.popularity, self.customers = popularity(graph, weights=self.settings.weights), graph.customers
        nodes, relations = _embed(graph, all_triples(graph, self.settings), self.settings, options.seed)
        self.vectors, self.translations = nodes[: len(self.products)], relations[: len(EVENT_TYPES)]
        self.customer_vectors = nodes[graph.first_customer :]

    def scores(self, histories: Histories) -> np.ndarray:
        """Return minus each product's distance from each person's vector plus the purchase relation."""
        target = torch.from_numpy(self._customer_vectors(histories) + self.translations[PURCHASE])
        return with_ties_broken(-torch.cdist(target, torch.from_numpy(self.vectors)).numpy(), self.popularity)

    def _customer_vectors(self, histories: Histories) -> np.ndarray:
        """Return each person's embedding, which for a known customer is the learned one.

        Anyone else gets the normalised sum, over their events, of the product's vector minus the relation's.
        """
        found = np.zeros((len(histories), self.settings.dimension), np.float32)
        for kind, translation in enumerate(self.translations):
            edges = interaction_matrix(
                histories.where(histories.events.kind == kind), self.now, weights=self.settings.weights
            )
            found += edges @ self.vectors - np.outer(edges.sum(axis=1), translation)
        found = functional.normalize(torch.from_numpy(found)).numpy()
        rows = self.customers.rows_of(histories.people)
        found[rows >= 0] = self.customer_vectors[rows[rows >= 0]]
        return found

    def product_vectors(self) -> np.ndarray:
        """Return the products' unit embeddings."""
        return self.vectors


def all_triples(graph: Graph, settings: TransESettings) -> WeightedTriples:
    """Collect the training triples: events, loaded triples, and also-bought and also-viewed ones from the log."""
    parts = []
    for kind in range(len(EVENT_TYPES)):
        edges = graph.histories.where(graph.events.kind == kind).pairs()
        parts.append((graph.first_customer + edges.person, kind, edges.product, settings.weights[kind]))
    parts.append((graph.triples.subject, len(EVENT_TYPES) + graph.triples.predicate, graph.triples.object, 1.0))
    for spare, (kind, predicate) in enumerate({PURCHASE: "ALSO_BOUGHT", VIEW: "ALSO_VIEWED"}.items()):
        together, [loaded] = partners(graph, kind, settings.partners).tocoo(), graph.relations.find([predicate])
        relation = loaded if loaded >= 0 else len(graph.relations) + spare
        parts.append((together.row, relation, together.col, settings.weights[kind]))
    return WeightedTriples(*map(np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)))


def _embed(graph: Graph, facts: WeightedTriples, settings: TransESettings, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Train TransE with a sampled softmax over tails, and return the nodes' unit vectors and the translations."""
    generator = torch.Generator().manual_seed(seed)
    nodes, relations = (
        (0.1 * torch.randn(size, settings.dimension, generator=generator)).requires_grad_()
        for size in (graph.nodes, len(graph.relations) + 2)
    )
    optimiser = torch.optim.Adagrad([nodes, relations], lr=settings.rate)
    head, relation, tail, weight = map(torch.from_numpy, facts)
    size = int(np.clip(len(head) // 8, 1, BATCH))  # a small graph still gets several steps an epoch
    with progress("Training transe", settings.epochs) as advance, torch.sparse.check_sparse_tensor_invariants(False):
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(head), generator=generator).split(size):
                drawn = torch.randint(graph.first_customer, (NEGATIVES,), generator=generator)
                used = functional.embedding(torch.cat([head[rows], tail[rows], drawn]), nodes, sparse=True)
                heads, tails, negatives = functional.normalize(used).split([len(rows), len(rows), NEGATIVES])
                # Among unit vectors, the nearest to head + relation has the largest dot product with it.
                target = (heads + functional.embedding(relation[rows], relations)) / TEMPERATURE
                logits = torch.cat([(target * tails).sum(1, keepdim=True), target @ negatives.T], dim=1)
                optimiser.zero_grad()
                (-logits.log_softmax(1)[:, 0] * weight[rows]).sum().backward()
                optimiser.step()
            advance(1)
    return functional.normalize(nodes.detach()).numpy(), relations.detach().numpy()
