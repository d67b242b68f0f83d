"""What every container yields: batches of text columns, each row with its line, and the limits they share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TextIO, TypeVar

import pyarrow as pa

from cartgraph.core.errors import InputError

# Our own columns start with a character that no header keeps.
LINE, FAULT = "\nline", "\nfault"
MAX_CHARACTERS = 1_000_000  # in one line, field or record
MAX_DEPTH = 32
MAX_COLUMNS = 1000
BATCH_ROWS = 20_000

T = TypeVar("T")
# A row's line, and its fields or what is wrong with it.
Record = tuple[int, Mapping[str, str | None] | str]


class Unreadable(InputError):
    """A fault of a whole source. Its message continues a sentence that starts with the source's name."""


def too_long(line: int) -> Unreadable:
    return Unreadable(f"has over {MAX_CHARACTERS:,} characters in line or record {line}; shorten or remove it.")


def too_deep(line: int) -> Unreadable:
    return Unreadable(f"nests more than {MAX_DEPTH} deep in line or record {line}; flatten or remove it.")


def too_wide() -> Unreadable:
    return Unreadable(f"has more than {MAX_COLUMNS:,} columns; export only those that cartgraph reads.")


def chunks(items: Iterable[T], size: int = BATCH_ROWS) -> Iterator[list[T]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def line_chunks(text: TextIO) -> Iterator[list[str]]:
    """Whole lines without their ends, about a million characters at a time."""
    passed = 0
    while chunk := text.read(MAX_CHARACTERS) + text.readline(MAX_CHARACTERS + 1):
        lines = chunk.removesuffix("\n").split("\n")
        passed += len(lines)
        if len(lines[-1]) > MAX_CHARACTERS:
            raise too_long(passed)
        yield lines


def column_names(header: Sequence[str]) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise too_wide()
    names = [" ".join(cell.split()) for cell in header]
    # Spaces keep apart the columns that share a name, and leave them equal to whoever compares names.
    return [name + " " * names[:at].count(name) for at, name in enumerate(names)]


def faults(found: list[tuple[int, str]]) -> pa.Table:
    return pa.table({LINE: [line for line, _ in found], FAULT: [fault for _, fault in found]})


def from_records(records: Iterable[Record]) -> Iterator[pa.Table]:
    """Batches from records, which need not all have the same fields."""
    for chunk in chunks(records, BATCH_ROWS // 4):
        good = [(line, fields) for line, fields in chunk if not isinstance(fields, str)]
        if good:
            fields_seen = list(dict.fromkeys(name for _, fields in good for name in fields))
            names = column_names(fields_seen)
            columns = [pa.array([fields.get(name) for _, fields in good], pa.string()) for name in fields_seen]
            yield pa.table([*columns, [line for line, _ in good]], [*names, LINE])
        if len(good) < len(chunk):
            yield faults([(line, fault) for line, fault in chunk if isinstance(fault, str)])
