"""What a model asks of a sampler, and what it gets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Hop:
    """One step outwards: at most `neighbours` edges a node, among those that the flags let it walk."""

    neighbours: int
    events: bool = True  # from a customer to what they viewed, carted or bought
    audiences: bool = True  # the same edges, from a product to its customers
    facts: bool = True  # triples, both ways


class Edges(NamedTuple):
    """Drawn edges, ordered by seed."""

    seed: "Tensor"  # int64, a position in the nodes that were asked for
    neighbour: "Tensor"  # int64, a node row
    relation: "Tensor"  # int64, twice the row in `Graph.relations`, plus 1 when walked from object to subject
    times: "Tensor"  # float32, how many standing events the edge has at the cut; 1 for a triple
    age: "Tensor"  # float32, days from its last standing event to `Graph.now`; 0 for a triple or an undated edge

    def take(self, rows: "Tensor") -> "Edges":
        return Edges(*(column.index_select(0, rows) for column in self))


class Sampler(Protocol):
    """Draws neighbours from one `Graph`, hiding whatever that graph's cut and held-out pairs hide."""

    def draw(self, nodes: "Tensor", hop: Hop, seed: int) -> Edges:
        """Each edge of a node is equally likely, and none is drawn twice. `nodes` are distinct node rows."""
        ...


def hash_integers(values: "Tensor", seed: int) -> "Tensor":
    """A random number below 2**32 for each integer, which depends only on that integer and the seed."""
    mixed = values + seed % 2**31 * 0x9E3779B1
    mixed = mixed ^ (mixed >> 32)
    for _ in range(3):
        mixed = ((mixed & 0xFFFFFFFF) * 0x45D9F3B) & 0xFFFFFFFF
        mixed = mixed ^ (mixed >> 16)
    return mixed


def sampling_offsets(nodes: "Tensor", hop: Hop, seed: int) -> tuple["Tensor", "Tensor"]:
    """The random numbers of one draw: a turn for each node, and a jitter for each of the K places.

    A node's edges are put in a fixed order, rotated by its turn and cut into K nearly equal runs; the jitter picks
    one edge from each run. Every edge has the same chance, and both samplers pick the very same ones.
    """
    places = nodes.new_ones(hop.neighbours).cumsum(0)
    return hash_integers(nodes, seed), hash_integers(-places, seed)
