"""CSV and TSV."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.loaders.formats.grid import CELLS, MAX_TITLE_ROWS, Known, find_header, from_cells, header_names
from cartgraph.loaders.formats.rows import MAX_CHARACTERS, faults, line_chunks

DELIMITERS = ",\t;|"

csv.field_size_limit(max(MAX_CHARACTERS, csv.field_size_limit()))


def read_delimited(text: TextIO, known: Known, header: Sequence[str] = ()) -> Iterator[pa.Table]:
    """`header` names the columns of a file that has no header line."""
    chunks = line_chunks(text)
    lines = next(chunks)
    delimiter, at = _sniff(lines[:MAX_TITLE_ROWS], known)
    names = header_names(header or _cells(lines[at], delimiter))
    skip = 0 if header else at + 1
    first, rest = skip + 1, list[str]()
    for chunk in chain([lines[skip:]], chunks, [None]):
        lines = rest + (chunk or [])
        if (cells := _plain(lines, delimiter)) is not None:
            broken, done = list[int](), len(lines)
            batches = from_cells(names, np.arange(first, first + done), cells)
        else:
            numbers, rows, broken, done = _quoted(lines, delimiter, len(names), more=chunk is not None)
            batches = from_cells(names, np.add(first, numbers), pa.array(rows, CELLS))
        for batch in batches:
            yield batch.replace_schema_metadata({"delimiter": delimiter})
        if broken:
            yield faults([(first + n, "a quote that is not closed") for n in broken])
        first, rest = first + done, lines[done:]


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _sniff(lines: list[str], known: Known) -> tuple[str, int]:
    """The delimiter that gives the best header, and the header's position."""
    found = {mark: find_header([_cells(line, mark) for line in lines], known) for mark in DELIMITERS}
    delimiter = max(found, key=lambda mark: found[mark][0])
    return delimiter, found[delimiter][1]


def _plain(lines: list[str], delimiter: str) -> pa.ListArray | None:
    """Each line's cells, unless a quote does more than wrap a cell. Arrow splits such lines several times faster."""
    text, cell = pa.array(lines, pa.string()), f'(?:"[^"{delimiter}]*"|[^"{delimiter}]*)'
    if pc.any(pc.match_substring(text, '"')).as_py():
        if not pc.all(pc.match_substring_regex(text, f"^{cell}(?:[{delimiter}]{cell})*$")).as_py():
            return None
        text = pc.replace_substring(text, '"', "")
    return pc.split_pattern(text, delimiter)


def _quoted(
    lines: list[str], delimiter: str, width: int, more: bool
) -> tuple[list[int], list[list[str]], list[int], int]:
    """Each row's first line, the rows, the lines with a stray quote, and how many lines were used up.

    A stray quote would swallow the lines after it, so reading starts again just below it.
    """
    numbers, rows, broken, at = [], [], [], 0
    while at < len(lines):
        start = at
        remaining = (lines[n] + "\n" for n in range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = start + reader.line_num
                if end - at > 1 and len(cells) != width:
                    break
                numbers.append(at)
                rows.append(cells)
                at = end
        except csv.Error:
            if more and start + reader.line_num == len(lines) and sum(map(len, lines[at:])) < MAX_CHARACTERS:
                break  # The row may go on in the next chunk.
        if at < len(lines):
            broken.append(at)
            at += 1
    return numbers, rows, broken, at
