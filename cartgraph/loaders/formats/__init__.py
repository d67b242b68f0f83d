"""Reads a source into batches of text columns. Its first bytes say what format it has, whatever its name."""

import bz2
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import progress
from cartgraph.loaders.formats.delimited import read_baskets, read_delimited
from cartgraph.loaders.formats.feed import read_feed
from cartgraph.loaders.formats.grid import ReadHints
from cartgraph.loaders.formats.records import is_wrapped_array, read_json_array, read_json_lines, read_rows
from cartgraph.loaders.formats.rows import Unreadable
from cartgraph.loaders.formats.typed import read_frame, read_parquet
from cartgraph.loaders.formats.weblog import is_web_log, read_web_log
from cartgraph.loaders.formats.workbook import read_workbook

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    """A database query's result as a source. `rows` yields the column names first, and then each row."""

    name: str
    rows: Iterator[list[Any]]


# A path, "-" for standard input, a DataFrame or a query's rows.
Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Rows"

UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
HEAD_BYTES = 65_536


def path_of(source: Source) -> Path | None:
    """Return the source's path, or None if it is a DataFrame or a query's rows."""
    return Path(source) if isinstance(source, str | os.PathLike) else None


def name_of(source: Source) -> str:
    """Return what messages and reports call a source."""
    if isinstance(source, Rows):
        return source.name
    path = path_of(source)
    return "<DataFrame>" if path is None else "<stdin>" if str(path) == "-" else str(path)


def read_source(source: Source, scratch: Path, hints: ReadHints) -> Iterator[pa.Table]:
    """Yield the source's rows in batches. What comes through a pipe is first copied into the folder `scratch`."""
    name, path = name_of(source), path_of(source)
    try:
        if path is not None:
            yield from _read_file(_seekable(path, scratch), hints)
        elif isinstance(source, Rows):
            yield from read_rows(source.rows)
        elif hasattr(source, "iloc"):
            yield from read_frame(source)
        else:
            raise InputError(f"A {type(source).__name__} cannot be loaded; give a path or a DataFrame.")
    except Unreadable as error:
        raise InputError(f"{name} {error}") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {name}; check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder; name the files in it, as in {Path(name) / '*.csv'}.") from None
    except UnicodeError:
        raise InputError(
            f"{name} is not {hints.encoding.removesuffix('-sig').upper()} text; save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read ({cause}); check the file, or export it again.") from None


def _seekable(path: Path, scratch: Path) -> Path:
    """Return a path that can be read more than once: a regular file's own, or that of a copy of a pipe's content."""
    if str(path) != "-" and path.is_file():
        return path
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as pipe, (scratch / "piped").open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return scratch / "piped"


def _read_file(path: Path, hints: ReadHints) -> Iterator[pa.Table]:
    """Yield batches from a Parquet file, a workbook or a possibly compressed text file, as its first bytes show."""
    with path.open("rb") as file, progress(f"Reading {path.name}", path.stat().st_size) as advance:
        magic = file.peek(8)
        if magic.startswith(b"PAR1"):
            yield from read_parquet(path)
        elif magic.startswith(b"\xd0\xcf\x11\xe0") or (magic.startswith(b"PK\x03\x04") and _is_workbook(path)):
            yield from read_workbook(path, hints)
        else:
            done = 0
            with _unpacked(file, magic) as stream:
                for batch in _read_stream(stream, hints):
                    yield batch
                    position = done if file.closed else file.tell()
                    advance(position - done)
                    done = position


def _is_workbook(path: Path) -> bool:
    """Return whether a zip file is an Excel or OpenDocument workbook."""
    with zipfile.ZipFile(path) as archive:
        return bool({"[Content_Types].xml", "content.xml"} & set(archive.namelist()))


@contextmanager
def _unpacked(file: IO[bytes], magic: bytes) -> Iterator[IO[bytes]]:
    """Open the file's contents, through gzip, bzip2, xz or zip if its first bytes say so."""
    if not magic.startswith(b"PK\x03\x04"):
        yield next((unpack(file) for start, unpack in UNPACKERS.items() if magic.startswith(start)), file)
        return
    with zipfile.ZipFile(file) as archive:
        members = [info for info in archive.infolist() if not (info.is_dir() or info.filename.startswith("__MACOSX"))]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise Unreadable("holds several files, or has a password; unpack it, and load what is inside.")
        yield archive.open(members[0])


def _read_stream(stream: IO[bytes], hints: ReadHints) -> Iterator[pa.Table]:
    """Yield batches from a text stream, after detecting whether it is XML, JSON, a web log or delimited text."""
    head = stream.read(HEAD_BYTES).decode(hints.encoding, "ignore").strip()
    stream.seek(0)
    if not head:
        raise Unreadable("is empty; check the export that made it.")
    if re.match(r"<[?!a-zA-Z]", head):
        yield from read_feed(stream)
        return
    with io.TextIOWrapper(stream, hints.encoding) as text:
        if head.count("\x00") > len(head) / 10:
            raise Unreadable("is not a table in UTF-8; export it as CSV, or pass --encoding utf-16 if it is that.")
        if hints.baskets:
            yield from read_baskets(text, hints)
        elif re.match(r"\[\s*[\[{\]]|\{\s*\n", head) or is_wrapped_array(head):
            yield from read_json_array(text)
        elif re.search(r'^\s*\{\s*"', "\n".join(head.split("\n", 2)[:2]), re.MULTILINE):
            yield from read_json_lines(text)
        elif is_web_log(head):
            yield from read_web_log(text)
        else:
            yield from read_delimited(text, hints)
