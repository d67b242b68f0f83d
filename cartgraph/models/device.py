"""The choice of torch's device."""

import torch

from cartgraph.core.errors import ModelError
from cartgraph.core.runtime import gpu
from cartgraph.core.runtime.progress import log

CPU = torch.device("cpu")


def choose_device(name: str) -> torch.device:
    """Resolve auto, cpu or cuda to a device. `auto` takes this process's GPU if torch can run on it."""
    if name not in ("auto", "cpu", "cuda"):
        raise ModelError(f"There is no device called {name}; choose auto, cpu or cuda.")
    if name == "cpu":
        return CPU
    if (device := gpu.own_gpu()) is None:
        if name == "cuda":
            raise ModelError("torch finds no CUDA GPU on this machine; use --device cpu or --device auto.")
        return CPU
    if problem := gpu.kernel_error(device):
        cause = f"This build of torch cannot run on {device} ({problem})"
        if name == "cuda":
            raise ModelError(f"{cause}; install one that supports that GPU, or use --device cpu.")
        log.info("%s, so the CPU is used.", cause)
        return CPU
    return device
