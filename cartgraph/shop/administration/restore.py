"""Restores a backup, into a new home or over an existing shop."""

import json
import os
import shutil
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from cartgraph.core.errors import InputError
from cartgraph.core.ids import KEY_FILE, KEY_VARIABLE, key_of, stored_id
from cartgraph.core.runtime.progress import log, progress
from cartgraph.graphstore import event_totals, graph_counts, schema
from cartgraph.graphstore.administration import clearing, erasure
from cartgraph.graphstore.administration.backup_batches import Batch, write_batch
from cartgraph.graphstore.administration.event_census import EventCensus
from cartgraph.graphstore.administration.rebuild import holds_only
from cartgraph.graphstore.connection.disk_space import require_space
from cartgraph.graphstore.connection.store import Store
from cartgraph.shop.administration.backup import GRAPH, MODELS, SETTINGS, Backup, open_backup
from cartgraph.shop.administration.forget import erase_everywhere
from cartgraph.shop.model_store import CACHE_FOLDER, ModelStore
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class RestoreResult(Backup):
    """What the backup held, and what became of the shop that it replaced."""

    discarded_events: int = 0  # that the replaced shop had and the backup lacks
    forgotten_customers: int = 0  # in the backup, but erased again because the replaced shop had forgotten them


def restore(workspace: Workspace, path: str | os.PathLike[str], *, replace: bool = False) -> RestoreResult:
    """Bring back a backup's graph, models and id key. An existing shop is deleted only with `replace`.

    From the first deletion to the end the graph is marked as being restored, and every other writer refuses it.
    """
    home, store = workspace.home, workspace.store
    home.mkdir(parents=True, exist_ok=True)
    with open_backup(Path(path)) as (zipped, contents), store.writing(schema.RESTORE):
        if not replace and (present := _describe_existing_data(workspace, zipped)):
            raise InputError(
                f"This shop already has {present}; add --replace to delete it, or restore to a new --home."
            )
        require_space(home, sum(member.file_size for member in zipped.infolist() if member.filename != GRAPH))
        # The graph takes about as much room in Neo4j as it does as JSON.
        store.require_space(zipped.getinfo(GRAPH).file_size)
        any_forgotten = graph_counts.count(store, "Forgotten") > 0
        old_events = _empty_graph(workspace, purge=replace)
        _unpack_models(home, zipped)
        new_events = _write_graph(store, zipped, contents)
        event_totals.recount(store)
        returned = _forgotten_in_backup(workspace) if any_forgotten else set()
        _unpack_key_and_settings(home, zipped)
        store.migrate()
        erased = 0
        if any_forgotten:
            returned |= _forgotten_in_backup(workspace)  # the shop's own home may have been lost, with its key
            returned = {stored_id(id, key_of(home)) for id in returned}  # the migration hashes people's names
            erased = erase_everywhere(workspace, sorted(returned)).customers
        schema.mark(store, restoring=None)
    if discarded := old_events.missing_from(new_events):
        log.warning(
            "The restore discarded %s newer events that the backup of %s lacks; load again any that you want.",
            f"{discarded:,}",
            contents.made,
        )
    return RestoreResult(**asdict(contents), discarded_events=discarded, forgotten_customers=erased)


def _describe_existing_data(workspace: Workspace, zipped: ZipFile) -> str | None:
    """Name something that a restore would destroy, such as "a graph", or return None if there is nothing."""
    key = workspace.home / KEY_FILE
    if not schema.is_empty(workspace.store):
        return "a graph"
    if ModelStore(workspace.home).versions():
        return "a trained model"
    if key.exists() and KEY_FILE in zipped.namelist() and key.read_bytes() != zipped.read(KEY_FILE):
        return "another id key"
    return None


def _empty_graph(workspace: Workspace, purge: bool) -> EventCensus:
    """Empty the graph, and return a tally of the events that it had, for counting those that a restore discards.

    With `purge`, a managed server that holds only our data restarts on new files, so that none of the old graph's bytes
    remain.
    """
    store, server, events = workspace.store, workspace.server, EventCensus()
    take_census = partial(events.add_graph, store)
    if purge and server and holds_only(store, schema.OUR_LABELS):
        clearing.clear_on_new_files(store, server, workspace.settings.database, take_census)
        return events
    if purge:
        log.warning("The database is not cartgraph's alone, so the old graph's bytes may stay in Neo4j's files.")
    clearing.clear_in_place(store, take_census)
    return events


def _write_graph(store: Store, zipped: ZipFile, contents: Backup) -> EventCensus:
    """Write the backup's graph to Neo4j, and return a tally of its events, to compare with the old graph's."""
    events, total = EventCensus(), contents.nodes + contents.relationships
    with zipped.open(GRAPH) as lines, progress("Restoring the graph", total) as advance:
        for line in lines:
            batch = Batch(*json.loads(line))
            write_batch(store, batch)
            events.add_batch(batch)
            advance(len(batch.rows))
    return events


def _forgotten_in_backup(workspace: Workspace) -> set[str]:
    """Return the erased customers' ids that the restore has brought back.

    They are recognised by their hashes under the home's present id key. With no key, the result is empty.
    """
    if not (workspace.home / KEY_FILE).exists() and not os.environ.get(KEY_VARIABLE):
        return set()
    return erasure.forgotten_in_graph(workspace.store, key_of(workspace.home))


def _unpack_models(home: Path, zipped: ZipFile) -> None:
    """Replace the home's models with the backup's, and delete the nightly run's copy of the old graph."""
    for folder in (home / MODELS, home / CACHE_FOLDER):
        if folder.exists():
            shutil.rmtree(folder)
    zipped.extractall(home, [name for name in zipped.namelist() if name.startswith(f"{MODELS}/")])


def _unpack_key_and_settings(home: Path, zipped: ZipFile) -> None:
    """Replace the id key with the backup's. The home's own settings, if it has any, are kept."""
    names = zipped.namelist()
    if KEY_FILE in names:
        draft = home / f"{KEY_FILE}.part"
        draft.touch(0o600)
        draft.write_bytes(zipped.read(KEY_FILE))
        draft.replace(home / KEY_FILE)
        if os.environ.get(KEY_VARIABLE, "").encode() not in (b"", zipped.read(KEY_FILE).strip()):
            log.warning("%s is not the backup's id key; unset it, or e-mail addresses will find no one.", KEY_VARIABLE)
    if SETTINGS in names and not (home / SETTINGS).exists():
        zipped.extract(SETTINGS, home)
