"""Models and snapshots on disk: arrays in safetensors, the rest in JSON, never pickle."""

import json
import secrets
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from cartgraph.core.data.id_index import Ids
from cartgraph.core.errors import ModelError
from cartgraph.core.runtime.progress import spinner


def save(folder: Path, kind: str, format: int, parts: dict[str, Any]) -> None:
    """Write `parts` to `KIND.safetensors` and `KIND.json` in `folder`.

    `kind` says what is saved, such as "model" or "snapshot", and `format` is the version number of its layout. A part
    is a dense or sparse array, an `Ids`, a JSON value, or a dict of parts.
    """
    from scipy.sparse import issparse

    arrays: dict[str, np.ndarray] = {}

    def describe(part: Any) -> dict[str, Any]:
        """Return a part's entry in the JSON index, and put its numeric arrays in `arrays`."""
        if isinstance(part, Ids):
            return {"ids": part.values.tolist()}
        if isinstance(part, dict):
            return {"parts": {name: describe(inner) for name, inner in part.items()}}
        if issparse(part):
            rows = part.tocsr()
            return {
                "sparse": [describe(array) for array in (rows.data, rows.indices, rows.indptr)],
                "shape": rows.shape,
            }
        if not isinstance(part, np.ndarray):
            return {"value": part}
        if part.dtype == object:
            return {"texts": part.tolist()}
        arrays[key := str(len(arrays))] = np.array(part, order="C", copy=None)
        return {"array": key}

    text = json.dumps({"format": format, **describe(parts)})
    folder.mkdir(parents=True, exist_ok=True)
    # The JSON file is deleted first and written last, so a folder that has it is complete.
    (folder / f"{kind}.json").unlink(missing_ok=True)
    (folder / f"{kind}.safetensors").unlink(missing_ok=True)  # not overwritten, since a reader may have it mapped
    try:
        with spinner(f"Saving the {kind}"):
            save_file(arrays, folder / f"{kind}.safetensors")
    except SafetensorError as error:
        raise ModelError(f"The {kind} cannot be saved in {folder} ({error}); check the disk's free space.") from None
    _write_index(folder, kind, text)


def anonymise(folder: Path, kind: str, parts: Collection[str], among: Callable[[list[str]], Collection[str]]) -> None:
    """Replace some saved ids with random ones, in place.

    It searches the `Ids` parts whose names are in `parts`, at any depth. `among(ids)` returns those to replace.
    """
    changed = False

    def visit(entry: dict[str, Any]) -> None:
        """Replace the chosen ids in one entry of the JSON index, and in the entries nested in it."""
        nonlocal changed
        for name, inner in entry.get("parts", {}).items():
            # Some models number their rows in place of ids.
            ids = [id for id in inner.get("ids", ()) if isinstance(id, str)] if name in parts else []
            if ids and (gone := among(ids)):
                inner["ids"], changed = [secrets.token_hex(16) if id in gone else id for id in inner["ids"]], True
            visit(inner)

    try:
        text = (folder / f"{kind}.json").read_text(encoding="utf-8")
        with spinner(f"Searching the {kind} for ids"):
            visit(index := json.loads(text))
    except FileNotFoundError:
        return
    except ValueError:
        raise ModelError(
            f"The {kind} in {folder} is damaged and may name customers; delete it, and try again."
        ) from None
    if changed:
        _write_index(folder, kind, json.dumps(index))


def _write_index(folder: Path, kind: str, text: str) -> None:
    """Replace the JSON index atomically."""
    draft = folder / f"{kind}.json.part"
    draft.write_text(text, encoding="utf-8")
    draft.replace(folder / f"{kind}.json")


def load(folder: Path, kind: str, format: int) -> dict[str, Any]:
    """Read back the parts that `save` wrote, unless they have a newer format number than `format`."""
    try:
        index = json.loads((folder / f"{kind}.json").read_text(encoding="utf-8"))
        if index["format"] > format:
            raise ModelError(
                f"The {kind} in {folder} has format {index['format']} and this cartgraph reads up to {format}; "
                "upgrade cartgraph."
            )
        arrays = folder / f"{kind}.safetensors"
        with spinner(f"Opening the {kind}"):
            return _rebuild_part(index, _map_arrays(arrays))
    except (FileNotFoundError, NotADirectoryError):
        raise ModelError(f"There is no {kind} in {folder}; name the folder that holds {kind}.json.") from None
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise ModelError(f"The {kind} in {folder} is damaged ({error}); copy or make it again.") from error


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Memory-map a safetensors file's arrays, copy-on-write, so that all processes that open it share one copy."""
    if sys.platform == "win32":  # which would refuse to delete an old model while a server has it mapped
        return load_file(path)
    with safe_open(path, "numpy"):  # checks the header against the file's size
        file = np.asarray(np.memmap(path, np.uint8, mode="c"))
    # The format is the header's length in 8 bytes, a JSON header, and then the arrays' bytes.
    data_start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    arrays = {}
    for name, entry in json.loads(file[8:data_start].tobytes()).items():
        code, (start, end) = entry["dtype"], entry["data_offsets"]  # a code is BOOL, or like F32, I64 and U8
        dtype = "?" if code == "BOOL" else f"<{code[0].lower()}{int(code[1:]) // 8}"
        arrays[name] = file[data_start + start : data_start + end].view(dtype).reshape(entry["shape"])
    return arrays


def _rebuild_part(entry: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    """Rebuild one part from its entry in the JSON index."""
    match entry:
        case {"ids": ids}:
            return Ids(ids)
        case {"parts": parts}:
            return {name: _rebuild_part(inner, arrays) for name, inner in parts.items()}
        case {"sparse": pieces, "shape": shape}:
            from scipy.sparse import csr_array

            return csr_array(tuple(_rebuild_part(piece, arrays) for piece in pieces), shape=tuple(shape))
        case {"texts": texts}:
            return np.array(texts, dtype=object)
        case {"array": key}:
            return arrays[key]
    return entry["value"]
