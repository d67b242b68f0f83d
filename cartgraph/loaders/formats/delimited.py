"""Reads CSV and TSV, and files that have a basket of products on each line."""

import csv
import hashlib
import json
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.loaders.formats.grid import CELLS, MAX_TITLE_ROWS, Header, ReadHints, find_header, from_cells
from cartgraph.loaders.formats.rows import MAX_CHARACTERS, Record, fault_batch, from_records, line_chunks

DELIMITERS = ",\t;|"

csv.field_size_limit(max(MAX_CHARACTERS, csv.field_size_limit()))


def read_delimited(text: TextIO, hints: ReadHints) -> Iterator[pa.Table]:
    """Read CSV or TSV text, detecting its delimiter and header. Yields batches whose metadata names the delimiter."""
    chunks = line_chunks(text)
    lines = next(chunks)
    delimiter, header = _sniff(lines[:MAX_TITLE_ROWS], hints)
    first, rest = header.first_row + 1, list[str]()
    for chunk in chain([lines[header.first_row :]], chunks, [None]):
        lines = rest + (chunk or [])
        if (cells := _split_plain(lines, delimiter)) is not None:
            broken, done = list[int](), len(lines)
            batches = from_cells(header, np.arange(first, first + done), cells)
        else:
            numbers, rows, broken, done = _split_quoted(lines, delimiter, len(header.names), more=chunk is not None)
            batches = from_cells(header, np.add(first, numbers), pa.array(rows, CELLS))
        for batch in batches:
            yield batch.replace_schema_metadata({"delimiter": delimiter, **(batch.schema.metadata or {})})
        if broken:
            yield fault_batch([(first + n, "a quote that is not closed") for n in broken])
        first, rest = first + done, lines[done:]


def read_baskets(text: TextIO, hints: ReadHints) -> Iterator[pa.Table]:
    """Read a file with one basket a line, and yield batches of `session_id` and `product_id`, which is a JSON list."""
    chunks = line_chunks(text)
    top = next(chunks)
    delimiter = max(DELIMITERS, key=lambda mark: sum(mark in line for line in top))
    delimiter = delimiter if any(delimiter in line for line in top) else " "

    def basket(number: int, line: str) -> Record:
        """Return one line's record, with a session id made from its number and its hash."""
        # The id stays the same when lines are appended, and differs from that of the same line of another file.
        id = f"basket:{number}:{hashlib.sha256(line.encode()).hexdigest()[:8]}"
        products = [cell.strip() for cell in _cells(line, delimiter) if cell.strip()]
        return number, {"session_id": id, "product_id": json.dumps(products, ensure_ascii=False)}

    lines = enumerate(chain(top, chain.from_iterable(chunks)), 1)
    first = 2 if hints.has_header else 1
    return from_records(basket(n, line) for n, line in lines if n >= first and line.strip(f" {delimiter}"))


def _cells(line: str, delimiter: str) -> list[str]:
    """Split one line into cells, by CSV's quoting rules."""
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _sniff(lines: list[str], hints: ReadHints) -> tuple[str, Header]:
    """Return the delimiter that gives the best header, and that header."""
    headers = {mark: find_header([_cells(line, mark) for line in lines], hints) for mark in DELIMITERS}
    return max(headers.items(), key=lambda found: found[1].score)


def _split_plain(lines: list[str], delimiter: str) -> pa.ListArray | None:
    """Return each line's cells, or None if a quote does more than wrap a cell. Arrow is several times faster here."""
    text, cell = pa.array(lines, pa.string()), f'(?:"[^"{delimiter}]*"|[^"{delimiter}]*)'
    if not pc.any(pc.match_substring(text, '"')).as_py():
        return pc.split_pattern(text, delimiter)
    if not pc.all(pc.match_substring_regex(text, f"^{cell}(?:[{delimiter}]{cell})*$")).as_py():
        return None
    cells = pc.split_pattern(text, delimiter)
    return pa.ListArray.from_arrays(cells.offsets, pc.ascii_trim(cells.values, '"'))


def _split_quoted(
    lines: list[str], delimiter: str, width: int, more: bool
) -> tuple[list[int], list[list[str]], list[int], int]:
    """Parse lines with the csv module, for cells that hold quotes, delimiters or line breaks.

    Returns each row's first line, the rows, the lines with a stray quote, and how many lines were consumed. A stray
    quote would swallow the lines after it, so reading starts again just below it. `width` is the header's number of
    cells, and `more` says that further lines follow, in which the last row may continue.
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
            if lenient := _split_leniently(lines[at], delimiter, width):
                numbers.append(at)
                rows.append(lenient)
            else:
                broken.append(at)
            at += 1
    return numbers, rows, broken, at


def _split_leniently(line: str, delimiter: str, width: int) -> list[str] | None:
    """Return the cells of a line that strict CSV rejects, if there is a reading that fits the header."""
    # Some exports never quote, so a quote there is part of the text, as in `"Big" Pan`.
    unquoted = line.split(delimiter)
    if len(unquoted) == width and (delimiter == "\t" or not any(cell.count('"') % 2 for cell in unquoted)):
        return unquoted
    # Others align their columns, with spaces after a closing quote.
    cells = _cells(line, delimiter)
    return cells if len(cells) == width and line.count('"') % 2 == 0 else None
