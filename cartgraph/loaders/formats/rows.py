"""What every file format is read into: batches of text columns, each row with its line. Also their shared limits."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TextIO, TypeVar

import pyarrow as pa

from cartgraph.core.errors import InputError

# Our own columns start with a character that no header keeps.
LINE, FAULT = "\nline", "\nfault"
MAX_CHARACTERS = 1_000_000  # in one line, field or record
MAX_DEPTH = 32
MAX_COLUMNS = 1000
# A batch ends at whichever of these it reaches first.
BATCH_ROWS, BATCH_BYTES = 20_000, 2**24

T = TypeVar("T")
# A row's line, and its fields or what is wrong with it.
Record = tuple[int, Mapping[str, str | None] | str]


class Unreadable(InputError):
    """Raised when a whole source cannot be read.

    Its message continues a sentence that starts with the source's name.
    """


def too_long(line: int) -> Unreadable:
    """Return the error for a line or record of more than MAX_CHARACTERS."""
    return Unreadable(f"has over {MAX_CHARACTERS:,} characters in line or record {line}; shorten or remove it.")


def too_deep(line: int) -> Unreadable:
    """Return the error for a record that nests deeper than MAX_DEPTH."""
    return Unreadable(f"nests more than {MAX_DEPTH} deep in line or record {line}; flatten or remove it.")


def too_wide() -> Unreadable:
    """Return the error for a source with more than MAX_COLUMNS columns."""
    return Unreadable(f"has more than {MAX_COLUMNS:,} columns; export only those that cartgraph reads.")


def chunks(items: Iterable[T], size: int = BATCH_ROWS) -> Iterator[list[T]]:
    """Split items into lists of at most `size`."""
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def bounded_chunks(items: Iterable[T], size: int, bytes_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Split items into lists of at most `size`, which also end once they hold BATCH_BYTES."""
    chunk, held = list[T](), 0
    for item in items:
        chunk.append(item)
        held += bytes_of(item)
        if len(chunk) == size or held >= BATCH_BYTES:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


def line_chunks(text: TextIO) -> Iterator[list[str]]:
    """Yield whole lines without their ends, about a million characters at a time."""
    passed = 0
    while chunk := text.read(MAX_CHARACTERS) + text.readline(MAX_CHARACTERS + 1):
        lines = chunk.removesuffix("\n").split("\n")
        passed += len(lines)
        if len(lines[-1]) > MAX_CHARACTERS:
            raise too_long(passed)
        yield lines


def column_names(header: Sequence[str]) -> list[str]:
    """Return a distinct name for each cell of a header."""
    if len(header) > MAX_COLUMNS:
        raise too_wide()
    names = [" ".join(cell.split()) for cell in header]
    # Spaces keep apart the columns that share a name, and leave them equal to whoever compares names.
    return [name + " " * names[:at].count(name) for at, name in enumerate(names)]


def fault_batch(found: list[tuple[int, str]]) -> pa.Table:
    """Return a batch of the rows that could not be read, from each one's line and fault."""
    return pa.table({LINE: [line for line, _ in found], FAULT: [fault for _, fault in found]})


def from_records(records: Iterable[Record]) -> Iterator[pa.Table]:
    """Yield batches from records, which need not all have the same fields."""
    for chunk in bounded_chunks(records, BATCH_ROWS // 4, _record_bytes):
        good = [(line, fields) for line, fields in chunk if not isinstance(fields, str)]
        if good:
            fields_seen = list(dict.fromkeys(name for _, fields in good for name in fields))
            names = column_names(fields_seen)
            columns = [pa.array([fields.get(name) for _, fields in good], pa.string()) for name in fields_seen]
            yield pa.table([*columns, [line for line, _ in good]], [*names, LINE])
        if len(good) < len(chunk):
            yield fault_batch([(line, fault) for line, fault in chunk if isinstance(fault, str)])


def _record_bytes(record: Record) -> int:
    """Estimate a record's size from the lengths of its fields' names and values."""
    _, fields = record
    return 0 if isinstance(fields, str) else sum(map(len, fields)) + sum(map(len, filter(None, fields.values())))
