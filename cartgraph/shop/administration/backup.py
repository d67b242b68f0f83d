"""Backups: one zip file with the graph, the models, the id key and the settings.

It is a logical backup, which copies nodes and relationships and not Neo4j's files. That works on any server, and
includes no leftover bytes of deleted data.
"""

import gzip
import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from cartgraph.core.errors import InputError
from cartgraph.core.ids import KEY_FILE, KEY_VARIABLE
from cartgraph.core.runtime.progress import progress
from cartgraph.graphstore import graph_counts, schema
from cartgraph.graphstore.administration.backup_batches import Batch, read_nodes, read_relationships
from cartgraph.graphstore.connection.store import Store
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.workspace import Workspace

FORMAT = 2
MANIFEST, GRAPH, SETTINGS, MODELS = "backup.json", "graph.jsonl", "cartgraph.toml", "models"


@dataclass(frozen=True)
class Backup:
    """A backup's manifest: when it was made, how much it holds, and its format numbers."""

    made: str  # ISO 8601, UTC
    nodes: int
    relationships: int
    models: int
    format: int = FORMAT
    graph_format: int = schema.FORMAT


def backup(workspace: Workspace, path: str | os.PathLike[str], *, overwrite: bool = False) -> Backup:
    """Write the graph, the models, the id key and the settings to one file, which only its owner can read."""
    path, store = Path(path), workspace.store
    if path.is_dir() or (path.exists() and not overwrite):
        raise InputError(f"{path} exists already; name a new file, or add --overwrite to replace an old backup.")
    if schema.is_empty(store):
        raise InputError(f"{store.name} holds no shop to back up; check --home and NEO4J_URI.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renamed once it is whole, so a failure leaves last night's backup as it was.
    with store.writing("db backup"), tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as scratch:
        draft = Path(scratch, "backup")
        draft.touch(0o600)
        with draft.open("wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as zipped:
                made = datetime.now(UTC).isoformat(timespec="seconds")
                nodes, relationships = _pack_graph(store, zipped, Path(scratch, "relationships"))
                contents = Backup(made, nodes, relationships, _pack_home(workspace.home, zipped))
                zipped.writestr(MANIFEST, json.dumps(asdict(contents), indent=2))
            file.flush()
            os.fsync(file.fileno())
        store.require_locks()  # or another job may have changed the graph halfway
        draft.replace(path)
    return contents


def _pack_graph(store: Store, zipped: ZipFile, scratch: Path) -> tuple[int, int]:
    """Write the graph's batches in the order to restore them, and return how many nodes and relationships there are.

    Events may be posted meanwhile. The relationships are therefore read first, and wait in `scratch`, so that the
    nodes at their ends are sure to be in the backup. The `Cartgraph` node is last, so that half a restored graph
    names no published model.
    """
    with progress("Backing up the graph", graph_counts.size(store)) as advance:

        def write_batches(batches: Iterable[Batch], file: IO[bytes] | gzip.GzipFile) -> int:
            """Write each batch as one line of JSON, and return the number of rows in them all."""
            rows = 0
            for batch in batches:
                file.write(json.dumps(batch, separators=(",", ":")).encode() + b"\n")
                rows += len(batch.rows)
                advance(len(batch.rows))
            return rows

        with gzip.open(scratch, "wb", compresslevel=1) as waiting:
            relationships = write_batches(read_relationships(store), waiting)
        with zipped.open(GRAPH, "w", force_zip64=True) as file, gzip.open(scratch) as waiting:
            nodes = write_batches(read_nodes(store, schema.SHOP_LABELS), file)
            shutil.copyfileobj(waiting, file)
            nodes += write_batches(read_nodes(store, [schema.STATE_LABEL]), file)
    return nodes, relationships


def _pack_home(home: Path, zipped: ZipFile) -> int:
    """Add the models, the id key and the settings, and return the number of models."""
    versions = ModelStore(home).versions()
    files = [file for version in versions for file in sorted((home / MODELS / version).rglob("*"))]
    if key := os.environ.get(KEY_VARIABLE):
        zipped.writestr(KEY_FILE, key)
    for file in [*files, home / SETTINGS, *([] if key else [home / KEY_FILE])]:
        if file.is_file():
            zipped.write(file, file.relative_to(home))
    return len(versions)


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[ZipFile, Backup]]:
    """Open a backup, verify every checksum and its format numbers, and yield it with its manifest."""
    if not path.is_file():
        raise InputError(f"There is no file {path}; name one that `cartgraph db backup` wrote.")
    with path.open("rb") as file:
        try:
            zipped = ZipFile(file)
            manifest = json.loads(zipped.read(MANIFEST))
            if manifest["format"] > FORMAT or manifest["graph_format"] > schema.FORMAT:
                raise InputError(f"{path} has a newer format than this cartgraph reads; upgrade cartgraph.")
            if zipped.testzip() or GRAPH not in zipped.namelist():
                raise BadZipFile
            contents = Backup(**manifest)
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError, zlib.error):
            raise InputError(
                f"{path} is damaged or is not a cartgraph backup; copy it again, or use another."
            ) from None
        yield zipped, contents
