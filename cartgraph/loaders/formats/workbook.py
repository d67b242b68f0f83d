"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from cartgraph.core.runtime.progress import log
from cartgraph.loaders.formats.grid import CELLS, MAX_TITLE_ROWS, Known, find_header, from_cells, header_names
from cartgraph.loaders.formats.rows import Unreadable, chunks


def read_workbook(path: Path, known: Known) -> Iterator[pa.Table]:
    """The sheet with the best header, and every other sheet that has the same one."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                sheet
                for sheet in (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
                if sheet.height
            ]
    except CalamineError as error:
        raise Unreadable(f"is not a workbook that can be read ({error}); save it again, or as CSV.") from None
    found = []
    for sheet in sheets:
        top = list(islice(_rows(sheet), MAX_TITLE_ROWS))
        score, at = find_header(top, known)
        found.append((score, header_names(top[at]), at + 1, sheet))
    for _, names, skip, sheet in found:
        if names != max(found, key=lambda candidate: candidate[0])[1]:
            log.warning("The sheet %s has other columns, and is not read.", sheet.name)
            continue
        yield from from_cells(names, [], pa.array([], CELLS))  # so that a sheet with no rows still has columns
        for chunk in chunks(islice(enumerate(_rows(sheet), 1), skip, None)):
            lines, rows = zip(*chunk, strict=True)
            yield from from_cells(names, lines, pa.array(rows, CELLS))


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    for row in sheet.iter_rows():
        # A workbook keeps every number as a float.
        yield [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
