"""The sample that NACF draws around a node, by the sampler and the walk that training uses."""

import threading
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import torch

from cartgraph.core.data.graph import Graph
from cartgraph.core.errors import InputError
from cartgraph.core.sampling import Hop
from cartgraph.core.vocabulary import EVENT_TYPES
from cartgraph.graphstore.exploring import browser_queries
from cartgraph.graphstore.exploring.subgraph import Edge, Subgraph
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.graphstore.lists.list_reader import Publication
from cartgraph.graphstore.sampler import CypherSampler
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.registry import make_model
from cartgraph.models.sampling.neighbourhood import Neighbourhood
from cartgraph.shop.exploring.neighbourhood import node_keys
from cartgraph.shop.serving.live import current
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class Sample:
    picture: Subgraph
    walk: list[Hop]


_samplers: WeakKeyDictionary[Workspace, tuple[Publication, CypherSampler]] = WeakKeyDictionary()
_lock = threading.Lock()


def sample(workspace: Workspace, id: str, kind: str, seed: int, most: int) -> Sample:
    """One draw. Training makes a new one every round. Past `most` nodes, the rest are left out of the picture."""
    [key] = node_keys(workspace, [id], kind)
    opened = current(workspace).opened
    sampler = _sampler(workspace, opened.publication)
    graph, (label, _, stored) = sampler.graph, key.partition(":")
    first, ids = graph.labelled[label]
    if (row := ids.find([stored])[0]) < 0:
        raise InputError(
            f"The {kind.lower()} {id!r} is newer than the published model; run `cartgraph run` to draw it."
        )
    walk = _walk(workspace, getattr(opened.model, "settings", None), label)
    nodes = torch.tensor([first + row])
    drawn = Neighbourhood(sampler, graph.nodes, nodes, walk, seed)
    keys, edges = {key: None}, {}
    for hop in walk:
        found = drawn.edges(nodes, hop)
        for near, far, relation, times in zip(nodes[found.seed], *found[1:4], strict=True):
            ends = [_key(graph, int(near)), _key(graph, int(far))]
            keys[ends[1]] = None
            source, target = reversed(ends) if relation % 2 else ends
            type = graph.relations[int(relation) // 2]
            edges[source, type, target] = int(times) if type in EVENT_TYPES else None
        nodes = torch.cat([nodes, found.neighbour]).unique()
    shown = browser_queries.vertices(workspace.store, list(keys)[:most])
    kept = {node.key for node in shown}
    inside = [Edge(*triple, count) for triple, count in edges.items() if {triple[0], triple[2]} <= kept]
    return Sample(Subgraph(shown, inside, full=len(keys) > most), walk)


def _sampler(workspace: Workspace, publication: Publication) -> CypherSampler:
    """The dice depend on the nodes' rows, so the graph is read once for each publication. Its events are let go."""
    with _lock:
        if workspace not in _samplers or _samplers[workspace][0] != publication:
            graph = read_graph(workspace.store)
            graph = replace(graph, log=graph.log[[np.argmax(graph.log.time)]])  # the newest, which `now` comes from
            _samplers[workspace] = publication, CypherSampler(workspace.store, graph)
        sampler = _samplers[workspace][1]
        sampler.store = workspace.store  # which is a new one after a reconnection
        return sampler


def _walk(workspace: Workspace, published: object, label: str) -> list[Hop]:
    """The published model's walk, or that of the NACF inside it, or else the one that `nacf` would take."""
    settings = getattr(published, "nacf", published)
    if not hasattr(settings, "walk"):
        settings = make_model("nacf", workspace.settings.models.get("nacf")).settings
    walk = settings.walk
    # Tuned, a product is described by its facts alone.
    return walk[1:] if label != "Customer" and isinstance(settings, NacfSettings) else walk


def _key(graph: Graph, row: int) -> str:
    if row < len(graph.products):
        return f"Product:{graph.products[row]}"
    if row < graph.first_customer:
        return graph.entities[row - len(graph.products)]
    return f"Customer:{graph.customers[row - graph.first_customer]}"
