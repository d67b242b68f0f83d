"""Bounds what a workbook costs in memory, before it is opened.

Its reader holds each sheet's whole rectangle, and a copy of a shared text for each cell that uses it, so a small file
can take gigabytes.
"""

import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from defusedxml.ElementTree import ParseError, iterparse

from cartgraph.loaders.formats.rows import Unreadable

MAX_CELLS = 20_000_000
MAX_TEXT_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
# A rectangle of this many cells is cheap to hold, however few of them are filled.
CHEAP_CELLS = 1_000_000
# The attribute that gives the place of a row or a cell, as in r="7" and r="B7".
REFERENCE = re.compile(rb"""( r=["'][A-Z]*)(\d{1,9})""")
ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class WorkbookSize:
    """The measurements, summed over a workbook's sheets, that decide how much memory reading it takes."""

    unpacked_bytes: int = 0
    area: int = 0  # cells from A1 to each sheet's last filled row and column
    widths: int = 0  # the sum of the sheets' last filled columns
    row_numbers: set[int] = field(default_factory=set)  # of the rows that any sheet of an .xlsx file has
    text_bytes: int = 0  # with a shared or repeated text counted each time that it is used

    @property
    def has_far_rows(self) -> bool:
        """Whether its rows are so far apart that dropping the empty ones between them would save much memory."""
        return bool(self.row_numbers) and self.area > max(CHEAP_CELLS, 2 * len(self.row_numbers) * self.widths)

    def require_within_limits(self) -> None:
        """Raise `Unreadable` if the workbook has too many bytes, too many cells or too much text."""
        limits = {
            "bytes when unpacked": (self.unpacked_bytes, MAX_UNPACKED_BYTES),
            "cells": (len(self.row_numbers) * self.widths if self.has_far_rows else self.area, MAX_CELLS),
            "bytes of text": (self.text_bytes, MAX_TEXT_BYTES),
        }
        for unit, (amount, limit) in limits.items():
            if amount > limit:
                raise Unreadable(f"is a workbook of {amount:,} {unit}, and the limit is {limit:,}; save it as CSV.")


def measure_workbook(path: Path) -> WorkbookSize:
    """Measure an .xlsx or .ods file. Of the binary formats, .xls and .xlsb, only the bytes are known."""
    if not zipfile.is_zipfile(path):
        return WorkbookSize(path.stat().st_size)
    with zipfile.ZipFile(path) as archive:
        size = WorkbookSize(sum(member.file_size for member in archive.infolist()))
        size.require_within_limits()
        if "content.xml" in archive.namelist():
            _measure_ods(archive.open("content.xml"), size)
        else:
            _measure_xlsx(archive, size)
    return size


def without_empty_rows(path: Path, row_numbers: Sequence[int]) -> IO[bytes]:
    """Return a temporary copy of an .xlsx file in which these rows are numbered 1, 2, 3 and so on."""
    renumbered = {old: b"%d" % new for new, old in enumerate(row_numbers, 1)}
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(copy, "w") as packed:
        for name in archive.namelist():
            with packed.open(name, "w") as part:
                for chunk in _xml_chunks(archive.open(name), b"row>"):
                    moved = REFERENCE.sub(lambda found: found[1] + renumbered.get(int(found[2]), found[2]), chunk)
                    part.write(moved if _is_sheet(name) else chunk)
    copy.seek(0)
    return copy


def not_a_workbook(error: Exception) -> Unreadable:
    """Return the error to raise when a parser fails on a workbook."""
    return Unreadable(f"is not a workbook that can be read ({error}); save it again, or as CSV.")


def _is_sheet(name: str) -> bool:
    return "worksheets/" in name.lower() and name.lower().endswith(".xml")


def _measure_xlsx(archive: zipfile.ZipFile, size: WorkbookSize) -> None:
    """Add an .xlsx file's cells and text to `size`.

    The XML is scanned with regular expressions, since parsing it would take longer than reading the workbook.
    """
    parts = [name for name in archive.namelist() if name.lower().endswith(".xml")]
    shared_lengths = [
        len(text)
        for name in parts
        if "sharedstrings" in name.lower()
        for chunk in _xml_chunks(archive.open(name), b"si>")
        for text in re.findall(rb"(?s)<(?:\w+:)?si(?:/>|>(.*?)</(?:\w+:)?si>)", chunk)
    ]
    for name in filter(_is_sheet, parts):
        columns, last_row = {b"A"}, 0
        for chunk in _xml_chunks(archive.open(name), b"row>"):
            columns.update(re.findall(rb""" r=["']([A-Z]{1,3})\d""", chunk))
            rows = set(map(int, set(re.findall(rb""" r=["'][A-Z]*(\d{1,9})""", chunk))))
            size.row_numbers |= rows
            last_row = max(last_row, max(rows, default=0))
            uses = Counter(re.findall(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})""", chunk))
            size.text_bytes += sum(sum(shared_lengths[int(at) : int(at) + 1]) * count for at, count in uses.items())
        letters = max(columns, key=lambda column: (len(column), column))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
        size.area, size.widths = size.area + last_row * width, size.widths + width


def _xml_chunks(part: IO[bytes], tag_end: bytes) -> Iterator[bytes]:
    """Yield a part's bytes in pieces that each end with a closing tag, so that no element is cut in two."""
    closing, rest = re.compile(rb"(?s).*</(?:\w+:)?" + tag_end), b""
    while block := part.read(max(2**22, len(rest))):
        rest += block
        if whole := closing.match(rest):
            yield whole[0]
            rest = rest[whole.end() :]
    yield rest


def _measure_ods(content: IO[bytes], size: WorkbookSize) -> None:
    """Add an .ods file's cells and text to `size`.

    OpenDocument writes a run of equal cells or rows once, with a count, but the reader stores every one.
    """
    row = column = last_row = last_column = row_text = 0
    try:
        for _, element in iterparse(content):
            if element.tag in (f"{ODS_TABLE}table-cell", f"{ODS_TABLE}covered-table-cell"):
                repeats = int(element.get(f"{ODS_TABLE}number-columns-repeated", 1))
                column += repeats
                if len(element) or any(name.endswith("value-type") for name in element.attrib):
                    last_column = max(last_column, column)
                    row_text += repeats * (1 + sum(map(len, element.itertext())))
            elif element.tag == f"{ODS_TABLE}table-row":
                repeats = int(element.get(f"{ODS_TABLE}number-rows-repeated", 1))
                row += repeats
                last_row = row if row_text else last_row
                size.text_bytes += repeats * row_text
                column = row_text = 0
                element.clear()
            elif element.tag == f"{ODS_TABLE}table":
                size.area += last_row * last_column
                row = last_row = last_column = 0
    except (ParseError, ValueError) as error:
        raise not_a_workbook(error) from None
