"""Atomically swaps a stopped server's graph for one that was built beside it: a kill leaves one or the other."""

import shutil
from pathlib import Path

STAGING = "staging"  # a database's name, to the importer
PARTS = ("databases", "transactions")
MARKER = "staging.ready"


def prepare(folder: Path) -> None:
    """Make empty staging folders beside the live graph's."""
    apply_or_discard(folder)
    for part in PARTS:
        (folder / "data" / part / STAGING).mkdir(parents=True)


def commit(folder: Path) -> None:
    """Write the marker file that tells `apply_or_discard` to keep the staged graph. The server must be stopped."""
    (folder / MARKER).touch()


def apply_or_discard(folder: Path) -> None:
    """Replace the live graph with the staged one if `commit` was called, or else discard the staged one.

    It is safe to repeat.
    """
    committed = (folder / MARKER).exists()
    for part in PARTS:
        staged, live = folder / "data" / part / STAGING, folder / "data" / part / "neo4j"
        if staged.exists() and committed:
            if live.exists():
                shutil.rmtree(live)
            staged.rename(live)
        elif staged.exists():
            shutil.rmtree(staged)
    (folder / MARKER).unlink(missing_ok=True)
