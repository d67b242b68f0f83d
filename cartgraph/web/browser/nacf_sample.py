"""Shows the neighbourhood that NACF samples around a node, with the sampler and the hops that training uses."""

import threading
from dataclasses import dataclass, replace

import numpy as np
import torch

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import InputError
from cartgraph.core.sampling import Hop
from cartgraph.core.vocabulary import EVENT_TYPES
from cartgraph.graphstore.exploring.subgraph import Edge, Subgraph
from cartgraph.graphstore.exploring.traversal import read_vertices
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.graphstore.lists.list_reader import Publication
from cartgraph.graphstore.sampler import CypherSampler
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.registry import make_model
from cartgraph.models.sampling.neighbourhood import Neighbourhood
from cartgraph.shop.api import Shop
from cartgraph.shop.exploring.neighbourhood import node_keys


@dataclass(frozen=True)
class Sample:
    """One random draw of a node's neighbourhood."""

    picture: Subgraph
    walk: list[Hop]
    complete: bool  # no node had more edges than a hop takes, so every seed gives this same draw


class SampleViewer:
    """Draws the neighbourhoods that NACF would sample, for display. Its sampler is cached until the next publish."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._lock = threading.Lock()
        self._cached: tuple[Publication, CypherSampler] | None = None

    def sample(self, id: str, kind: str, seed: int, max_nodes: int) -> Sample:
        """Draw one sample around a node, as each round of training does.

        `kind` is the node's label, such as "Customer" or "Product". Nodes beyond `max_nodes` are left out.
        """
        [key] = node_keys(self._shop, [id], kind)
        label, _, stored_id = key.partition(":")
        published = self._shop.service.published_model()
        sampler = self._sampler(published.publication)
        first_row, ids = sampler.graph.labelled[label]
        if (row := ids.find([stored_id])[0]) < 0:
            raise InputError(
                f"The {kind.lower()} {id!r} is newer than the published model; run `cartgraph run` to draw it."
            )
        walk = self._walk(getattr(published.model, "settings", None), label)
        edges, complete = _sample_edges(sampler, first_row + row, walk, seed)
        keys = list(dict.fromkeys([key, *(end for edge in edges for end in (edge.source, edge.target))]))
        vertices = read_vertices(self._shop.store, keys[:max_nodes])
        shown = {vertex.key for vertex in vertices}
        edges = [edge for edge in edges if {edge.source, edge.target} <= shown]
        return Sample(Subgraph(vertices, edges, full=len(keys) > max_nodes), walk, complete)

    def _sampler(self, publication: Publication) -> CypherSampler:
        """Return the cached sampler, or build a new one if the publication has changed.

        A draw depends on the nodes' row numbers, so building one reads the whole graph.
        """
        store = self._shop.store
        with self._lock:
            if not self._cached or self._cached[0] != publication:
                graph = read_graph(store)
                # The sampler reads events from Neo4j. It needs only the newest here, which gives `graph.now`.
                graph = replace(graph, log=graph.log[[np.argmax(graph.log.time)]])
                self._cached = publication, CypherSampler(store, graph)
            sampler = self._cached[1]
            sampler.store = store  # which is a new one after a reconnection
            return sampler

    def _walk(self, model_settings: object, label: str) -> list[Hop]:
        """Return the sampling hops from a node with this `label`, as the published model's settings give them.

        A blend has those of its NACF. For a model that does not sample, they come from `[models.nacf]` in the settings.
        """
        settings = getattr(model_settings, "nacf", model_settings)
        if not hasattr(settings, "walk"):
            settings = make_model("nacf", self._shop.settings.models.get("nacf")).settings
        walk = settings.walk
        # The tuned NACF describes a product by its facts alone, so it skips the first hop, which follows events.
        return walk[1:] if label != "Customer" and isinstance(settings, NacfSettings) else walk


def _sample_edges(sampler: CypherSampler, start_row: int, walk: list[Hop], seed: int) -> tuple[list[Edge], bool]:
    """Return the edges sampled outwards from a node, and whether no node had more edges than were sampled."""
    graph, nodes = sampler.graph, torch.tensor([start_row])
    neighbourhood = Neighbourhood(sampler, graph.nodes, nodes, walk, seed)
    edges, complete = [], True
    for hop in walk:
        drawn = neighbourhood.edges(nodes, hop)
        with_one_more = replace(hop, neighbours=hop.neighbours + 1)
        complete = complete and len(sampler.draw(nodes, with_one_more, seed).seed) == len(drawn.seed)
        columns = nodes[drawn.seed], drawn.neighbour, drawn.relation, drawn.times
        for node, neighbour, relation, times in zip(*(column.tolist() for column in columns), strict=True):
            type_row, is_inward = divmod(relation, 2)
            source, target = (neighbour, node) if is_inward else (node, neighbour)
            type = graph.relations[type_row]
            edges.append(
                Edge(
                    _node_key(graph, source),
                    type,
                    _node_key(graph, target),
                    int(times) if type in EVENT_TYPES else None,
                )
            )
        nodes = torch.cat([nodes, drawn.neighbour]).unique()
    return list(dict.fromkeys(edges)), complete


def _node_key(graph: Graph, row: int) -> str:
    """Return the "Label:id" key of a node row. The rows hold products, then attributes, and then customers."""
    if row < len(graph.products):
        return f"Product:{graph.products[row]}"
    if row < graph.first_customer:
        return graph.entities[row - len(graph.products)]
    return f"Customer:{graph.customers[row - graph.first_customer]}"
