"""Backups: one zip file with the graph, the models, the id key and the settings.

The graph is copied fact by fact. That works on any server, and leaves behind the bytes of whatever was deleted.
"""

import json
import os
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from cartgraph.core.errors import InputError
from cartgraph.core.ids import KEY_FILE, KEY_VARIABLE
from cartgraph.core.runtime.progress import log, progress
from cartgraph.graphstore import graph_counts, schema
from cartgraph.graphstore.administration.backup_batches import Batch, read_batches, write_batch
from cartgraph.graphstore.administration.rebuild import holds_only
from cartgraph.graphstore.connection.disk_space import require_space
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.workspace import Workspace

FORMAT = 1
MANIFEST, GRAPH, SETTINGS, MODELS = "backup.json", "graph.jsonl", "cartgraph.toml", "models"


@dataclass(frozen=True)
class Backup:
    """What a backup holds."""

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
                contents = Backup(made, *_pack_graph(workspace, zipped), _pack_home(workspace.home, zipped))
                zipped.writestr(MANIFEST, json.dumps(asdict(contents), indent=2))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return contents


def _pack_graph(workspace: Workspace, zipped: ZipFile) -> tuple[int, int]:
    store, rows = workspace.store, Counter[bool]()
    total = graph_counts.size(store)
    with zipped.open(GRAPH, "w", force_zip64=True) as file, progress("Backing up the graph", total) as advance:
        for batch in read_batches(store):
            file.write(json.dumps(batch, separators=(",", ":")).encode() + b"\n")
            rows[batch.holds_nodes] += len(batch.rows)
            advance(len(batch.rows))
    return rows[True], rows[False]


def _pack_home(home: Path, zipped: ZipFile) -> int:
    versions = ModelStore(home).versions()
    files = [file for version in versions for file in sorted((home / MODELS / version).rglob("*"))]
    if key := os.environ.get(KEY_VARIABLE):
        zipped.writestr(KEY_FILE, key)
    for file in [*files, home / SETTINGS, *([] if key else [home / KEY_FILE])]:
        if file.is_file():
            zipped.write(file, file.relative_to(home))
    return len(versions)


def restore(workspace: Workspace, path: str | os.PathLike[str], *, replace: bool = False) -> Backup:
    """Bring back a backup's graph, models and id key. Any that are here already are deleted only with `replace`."""
    home = workspace.home
    home.mkdir(parents=True, exist_ok=True)
    with _opened(Path(path)) as (zipped, contents), workspace.store.writing(schema.RESTORE):
        if not replace and (present := _present(workspace, zipped)):
            raise InputError(
                f"This shop already has {present}; add --replace to delete it, or restore to a new --home."
            )
        require_space(home, sum(member.file_size for member in zipped.infolist() if member.filename != GRAPH))
        # The graph takes about as much room in Neo4j as it does as JSON.
        workspace.store.require_space(zipped.getinfo(GRAPH).file_size)
        _make_room(workspace, purge=replace)
        _unpack_home(home, zipped)
        with (
            zipped.open(GRAPH) as lines,
            progress("Restoring the graph", contents.nodes + contents.relationships) as advance,
        ):
            for line in lines:
                write_batch(workspace.store, batch := Batch(*json.loads(line)))
                advance(len(batch.rows))
        schema.mark(workspace.store, restoring=None)
    return contents


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ZipFile, Backup]]:
    """The file and its manifest, once every checksum in it has been checked."""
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


def _present(workspace: Workspace, zipped: ZipFile) -> str | None:
    """What a restore would destroy."""
    key = workspace.home / KEY_FILE
    if not schema.is_empty(workspace.store):
        return "a graph"
    if ModelStore(workspace.home).versions():
        return "a trained model"
    if key.exists() and KEY_FILE in zipped.namelist() and key.read_bytes() != zipped.read(KEY_FILE):
        return "another id key"
    return None


def _make_room(workspace: Workspace, purge: bool) -> None:
    store, server = workspace.store, workspace.server
    if purge and server and holds_only(store, schema.OUR_LABELS):
        server.rebuild(workspace.settings.database)
        store.take_lock()
    elif purge:
        log.warning("The database is not cartgraph's alone, so the old graph's bytes may stay in Neo4j's files.")
    schema.clear(store, restoring=True)


def _unpack_home(home: Path, zipped: ZipFile) -> None:
    names = zipped.namelist()
    if (home / MODELS).exists():
        shutil.rmtree(home / MODELS)
    zipped.extractall(home, [name for name in names if name.startswith(f"{MODELS}/")])
    if KEY_FILE in names:
        (home / KEY_FILE).touch(0o600)
        (home / KEY_FILE).write_bytes(zipped.read(KEY_FILE))
        if os.environ.get(KEY_VARIABLE, "").encode() not in (b"", zipped.read(KEY_FILE).strip()):
            log.warning("%s is not the backup's id key; unset it, or e-mail addresses will find no one.", KEY_VARIABLE)
    if SETTINGS in names and not (home / SETTINGS).exists():
        zipped.extract(SETTINGS, home)
