"""Reads Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from cartgraph.core.runtime.progress import log
from cartgraph.loaders.formats.grid import CELLS, MAX_TITLE_ROWS, ReadHints, find_header, from_cells
from cartgraph.loaders.formats.rows import BATCH_ROWS, bounded_chunks
from cartgraph.loaders.formats.workbook_size import measure_workbook, not_a_workbook, without_empty_rows


def read_workbook(path: Path, hints: ReadHints) -> Iterator[pa.Table]:
    """Yield the rows of the sheet with the best header, and of every other sheet that has the same one."""
    size = measure_workbook(path)
    size.require_within_limits()
    lines = sorted(size.row_numbers) if size.has_far_rows else None
    try:
        with (
            without_empty_rows(path, lines) if lines else path.open("rb") as file,
            CalamineWorkbook.from_filelike(file) as book,
        ):
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except CalamineError as error:
        raise not_a_workbook(error) from None
    found = [
        (sheet, find_header(list(islice(_rows(sheet), MAX_TITLE_ROWS)), hints)) for sheet in sheets if sheet.height
    ]
    for sheet, header in found:
        if header.names != max((other for _, other in found), key=lambda other: other.score).names:
            log.warning("The sheet %s has other columns, and is not read.", sheet.name)
            continue
        yield from from_cells(header, [], pa.array([], CELLS))  # so that a sheet with no rows still has columns
        rows = islice(zip(lines or count(1), _rows(sheet), strict=False), header.first_row, None)
        for chunk in bounded_chunks(rows, BATCH_ROWS, lambda row: 8 * len(row[1]) + sum(map(len, row[1]))):
            numbers, cells = zip(*chunk, strict=True)
            yield from from_cells(header, numbers, pa.array(cells, CELLS))


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Yield a sheet's rows as lists of text, with whole numbers written without a decimal point."""
    for row in sheet.iter_rows():
        # A workbook keeps every number as a float.
        yield [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in row]
