"""The published edges in memory. They stay the same until the next publish, whatever happens to stock and rules."""

from collections import defaultdict
from functools import partial
from sys import intern
from typing import NamedTuple

from cartgraph.core.reason_templates import DEFAULT_TEMPLATES
from cartgraph.graphstore.lists import list_reader
from cartgraph.lists.rules import Candidate
from cartgraph.shop.serving.batching import CachedLoader
from cartgraph.shop.workspace import Workspace

CANDIDATES_KEPT = 700_000
# For each kind of list that is stored: the label of its owners, the type of its edges, and its rows' source.
EDGES = {
    "for_you": ("Customer", "RECOMMENDED", "personal"),
    "similar": ("Product", "SIMILAR_TO", "similar"),
    "together": ("Product", "BOUGHT_WITH", "bought_with"),
}


class ListOwner(NamedTuple):
    """The key of one published list: its kind, and the id of the customer or product that it belongs to."""

    kind: str  # a key of EDGES
    id: str


PublishedLists = CachedLoader[ListOwner, list[Candidate]]


def published_lists(workspace: Workspace) -> PublishedLists:
    """Make an empty cache for one publication's lists."""
    return CachedLoader(partial(_read, workspace), CANDIDATES_KEPT, lambda candidates: len(candidates) + 1)


def _read(workspace: Workspace, owners: list[ListOwner]) -> dict[ListOwner, list[Candidate]]:
    """Read each owner's published edges from Neo4j as candidates.

    Ids are interned, since thousands of lists hold the same best sellers.
    """
    ids = defaultdict(list)
    for kind, id in owners:
        ids[kind].append(id)
    found: dict[ListOwner, list[Candidate]] = {owner: [] for owner in owners}
    for kind, theirs in ids.items():
        label, type, source = EDGES[kind]
        for id, edges in list_reader.result_edges(workspace.store, label, type, theirs).items():
            for product, score, code, template, about in edges:
                if label == "Product":
                    code, about = source, id
                template = intern(template or DEFAULT_TEMPLATES[code])
                reason = intern(code), template, about and intern(about)
                found[ListOwner(kind, id)].append(Candidate(intern(product), score, source, *reason))
    return found
