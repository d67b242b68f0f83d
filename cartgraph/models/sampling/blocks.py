"""Message-passing blocks: one hop of a sampled neighbourhood, in DGL's layout.

A block's first source nodes are its destination nodes. DGL only holds the blocks; torch does the arithmetic.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Protocol

from torch import Tensor

from cartgraph.core.sampling import Edges

NODE = "_ID"  # dgl.NID, the key of the node rows in `srcdata`


class Block(Protocol):
    """What a model reads of a block. `edata` holds `relation`, `times` and `age`, as `Edges` defines them."""

    @property
    def srcdata(self) -> Mapping[str, Tensor]: ...

    @property
    def edata(self) -> Mapping[str, Tensor]: ...

    def edges(self) -> tuple[Tensor, Tensor]: ...

    def num_dst_nodes(self) -> int: ...


@dataclass(frozen=True)
class PlainBlock:
    """A `Block` that needs no DGL.

    It is used where DGL is not installed, and on a GPU, which DGL's PyPI builds cannot use.
    """

    srcdata: dict[str, Tensor]
    edata: dict[str, Tensor]
    ends: tuple[Tensor, Tensor]
    destinations: int

    def edges(self) -> tuple[Tensor, Tensor]:
        """Return each edge's source and destination, as positions among the block's nodes."""
        return self.ends

    def num_dst_nodes(self) -> int:
        """Return the number of destination nodes."""
        return self.destinations


@cache
def load_dgl() -> ModuleType | None:
    """Import DGL, or return None if it is not installed."""
    if find_spec("dgl") is None:
        return None
    os.environ.setdefault("DGLBACKEND", "pytorch")
    return import_module("dgl")


def plain_block(nodes: Tensor, destinations: int, edges: Edges) -> PlainBlock:
    """Build a block without DGL, whose destination nodes are the first `destinations` of `nodes`.

    `edges` are ordered by `seed`, which is their destination, and give both ends as positions in `nodes`.
    """
    data = {"relation": edges.relation, "times": edges.times, "age": edges.age}
    return PlainBlock({NODE: nodes}, data, (edges.neighbour, edges.seed), destinations)


def make_block(nodes: Tensor, destinations: int, edges: Edges) -> Block:
    """Build a DGL block, or a plain one where DGL is missing or the nodes are on a GPU."""
    plain = plain_block(nodes, destinations, edges)
    if nodes.is_cuda or (dgl := load_dgl()) is None:
        return plain
    block = dgl.create_block(plain.ends, num_src_nodes=len(nodes), num_dst_nodes=destinations)
    block.srcdata[NODE], block.dstdata[NODE] = nodes, nodes[:destinations]
    block.edata.update(plain.edata)
    return block
