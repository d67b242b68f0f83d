"""The interface between models and neighbour samplers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Hop:
    """One hop of neighbour sampling: at most `neighbours` edges a node, of the types that the flags allow."""

    neighbours: int
    events: bool = True  # from a customer to what they viewed, carted or bought
    audiences: bool = True  # the same edges, from a product to its customers
    facts: bool = True  # triples, both ways


class Edges(NamedTuple):
    """Sampled edges as parallel columns, ordered by seed node."""

    seed: "Tensor"  # int64, a position in the nodes that were asked for
    neighbour: "Tensor"  # int64, a node row
    relation: "Tensor"  # int64, twice the row in `Graph.relations`, plus 1 when walked from object to subject
    times: "Tensor"  # float32, the edge's unrefunded events before the graph's time cut; 1 for a triple
    age: "Tensor"  # float32, days from the last of those events to `Graph.now`; 0 for a triple or an undated edge

    def take(self, rows: "Tensor") -> "Edges":
        """Return the edges at the positions `rows`."""
        return Edges(*(column.index_select(0, rows) for column in self))


class Sampler(Protocol):
    """A neighbour sampler for one `Graph`.

    It never draws events from after that graph's time cut, or those of its held-out pairs.
    """

    def draw(self, nodes: "Tensor", hop: Hop, seed: int) -> Edges:
        """Sample each node's edges uniformly, without replacement. `nodes` are distinct node rows."""
        ...


def hash_integers(values: "Tensor", seed: int) -> "Tensor":
    """Hash each integer, with the seed, to a pseudo-random number below 2**32."""
    mixed = values + seed % 2**31 * 0x9E3779B1
    mixed = mixed ^ (mixed >> 32)
    for _ in range(3):
        mixed = ((mixed & 0xFFFFFFFF) * 0x45D9F3B) & 0xFFFFFFFF
        mixed = mixed ^ (mixed >> 16)
    return mixed


def sampling_offsets(nodes: "Tensor", hop: Hop, seed: int) -> tuple["Tensor", "Tensor"]:
    """Return the random numbers for stratified sampling: a rotation for each node, and a jitter for each stratum.

    A node's edges are put in a fixed order, rotated, and cut into K nearly equal strata; the jitter picks one edge from
    each. Every edge has the same chance, and both samplers pick the very same ones.
    """
    places = nodes.new_ones(hop.neighbours).cumsum(0)
    return hash_integers(nodes, seed), hash_integers(-places, seed)
