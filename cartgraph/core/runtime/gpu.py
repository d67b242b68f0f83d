"""Finds the GPU that this process should use, and checks that the installed torch can run on it."""

import os
from functools import cache

import torch


def own_gpu() -> torch.device | None:
    """Return this process's GPU, or None if there is none. Under torchrun, GPUs are assigned round-robin.

    The device has an explicit index, because plain "cuda" means GPU 0 in every new thread.
    """
    if not torch.cuda.is_available():
        return None
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())


@cache
def kernel_error(device: torch.device) -> str | None:
    """Run one small kernel on a device, and return torch's error message if that fails, or else None.

    `torch.cuda.is_available` is true even for a GPU that is too old or too new for this build's kernels.
    """
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0].rstrip(".")
    return None


def has_gpu_to_itself() -> bool:
    """Whether this process has a usable GPU that no other process of the command shares, as NCCL requires."""
    gpu = own_gpu()
    return bool(
        gpu and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) <= torch.cuda.device_count() and not kernel_error(gpu)
    )
