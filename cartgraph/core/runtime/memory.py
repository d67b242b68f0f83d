"""Measures memory, and refuses a job that needs more than is free."""

from pathlib import Path

import psutil

from cartgraph.core.errors import ModelError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def machine_mb() -> int:
    """Return the machine's memory in MB, or the container's limit if that is lower."""
    total = psutil.virtual_memory().total
    limit = CONTAINER_LIMIT.read_text(encoding="ascii").strip() if CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit) if limit.isdigit() else total) // 2**20


def free_bytes() -> int:
    """Return how much more memory this process can take."""
    return min(psutil.virtual_memory().available, machine_mb() * 2**20 - psutil.Process().memory_info().rss)


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Raise ModelError unless `needed` more bytes are free.

    Running out would end the process with no message at all. `job` and `remedy` are the error message's subject and its
    advice.
    """
    if needed > (free := free_bytes()):
        raise ModelError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free; {remedy}."
        )
