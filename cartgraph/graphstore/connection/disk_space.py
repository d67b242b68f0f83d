"""Refuses work that would fill the disk. On a full one, Neo4j refuses reads too until it is restarted."""

import shutil
from pathlib import Path

from cartgraph.core.errors import DatabaseError

RESERVE = 128 * 2**20


def require_space(folder: Path, needed: int = 0) -> None:
    """Raise unless the folder's disk has room for `needed` bytes and a reserve."""
    free = shutil.disk_usage(folder).free
    if free < needed + RESERVE:
        raise DatabaseError(
            f"The disk that holds {folder} has {free // 2**20:,} MB free and this needs "
            f"{(needed + RESERVE) // 2**20:,} MB; free some space and run the command again."
        )
