"""The group of processes that `torchrun` starts for one command. Without it there is one process, of rank 0."""

import atexit
import os
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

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

    if gpus := torch.cuda.device_count():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo")
    atexit.register(distributed.destroy_process_group)
    return distributed


def all_gather(value: T) -> list[T]:
    """Return every process's value, in order of rank. All processes must call it."""
    values: list[Any] = [value] * world_size()
    if world_size() > 1:
        process_group().all_gather_object(values, value)
    return values
