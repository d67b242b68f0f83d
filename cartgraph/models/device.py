"""The choice of torch's device."""

import torch

from cartgraph.core.errors import ModelError


def choose_device(name: str) -> torch.device:
    """Resolve auto, cpu or cuda to a device. `auto` takes a GPU if there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise ModelError(f"There is no device called {name}; choose auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise ModelError("torch finds no CUDA GPU on this machine; use --device cpu or --device auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
