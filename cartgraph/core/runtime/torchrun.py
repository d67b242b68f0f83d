"""The group of processes that `torchrun` starts for one command. Without it there is one process, of rank 0."""

import atexit
import os
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from torch.distributed import Store

T = TypeVar("T")


def world_size() -> int:
    """Return the number of processes that run this command."""
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def rank() -> int:
    """Return this process's number, from 0."""
    return int(os.environ["RANK"]) if world_size() > 1 else 0


def is_leader() -> bool:
    """Whether this process is the one that saves, writes to Neo4j and prints."""
    return rank() == 0


@cache
def process_group() -> ModuleType:
    """Initialise `torch.distributed`, which waits for every process, and return that module."""
    import torch
    from torch import distributed

    from cartgraph.core.runtime import gpu

    if device := gpu.own_gpu():
        torch.cuda.set_device(device)
    store, own_rank, processes = next(distributed.rendezvous("env://"))
    # torchrun keeps its store when it restarts the processes.
    store = distributed.PrefixStore(f"cartgraph/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)
    backend = agree_on_backend(store, own_rank, processes)
    distributed.init_process_group(backend, store=store, rank=own_rank, world_size=processes)
    atexit.register(distributed.destroy_process_group)
    return distributed


def agree_on_backend(store: "Store", rank: int, processes: int) -> str:
    """Choose NCCL if every process has a GPU to itself, and otherwise Gloo, which also reduces GPU tensors.

    NCCL refuses two ranks on one GPU. Machines may differ, so the processes vote through the rendezvous `store`.
    """
    from cartgraph.core.runtime import gpu

    store.set(f"has_gpu/{rank}", str(gpu.has_gpu_to_itself()))
    votes = [store.get(f"has_gpu/{other}") for other in range(processes)]
    return "cpu:gloo,cuda:nccl" if all(vote == b"True" for vote in votes) else "gloo"


def all_gather(value: T) -> list[T]:
    """Return every process's value, in order of rank. All processes must call it."""
    values: list[Any] = [value] * world_size()
    if world_size() > 1:
        process_group().all_gather_object(values, value)
    return values
