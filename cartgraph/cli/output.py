"""Results on standard output, as a table, CSV or JSON. Users' text stays text in all three."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from cartgraph.core.spreadsheet import escape_formula

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("table", "csv", "json")
# Control characters, and those that reverse the direction of the text around them.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# Laying out a table to fit the terminal takes about a millisecond a row.
MOST_ROWS_TO_FIT = 500


def show(columns: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> None:
    """Print rows in a `format` of "table", "csv" or "json". CSV and JSON are written as the rows come."""
    plain = ([_jsonable(value) for value in row] for row in rows)
    {"table": _print_table, "csv": _print_csv, "json": _print_json}[format](list(columns), plain)
    sys.stdout.flush()


def show_frame(frame: "pd.DataFrame", format: str) -> None:
    """Print a DataFrame, with missing values left empty."""
    show(list(frame.columns), frame.astype(object).where(frame.notna(), None).itertuples(index=False), format)


def show_record(record: dict[str, Any], format: str) -> None:
    """Print one record: as a JSON object, or as a row for each value, with nested names joined by dots."""
    if format == "json":
        _use_utf8()
        print(json.dumps(_jsonable(record), ensure_ascii=False, indent=2))
    else:
        show(["name", "value"], _flattened(record), format)


def printable(text: str) -> str:
    """Escape control characters, so that users' text cannot send escape sequences to a terminal."""
    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """Yield a nested dictionary's values as (name, value), with nested names joined by dots."""
    for name, value in record.items():
        yield from _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def _jsonable(value: Any) -> Any:
    """Convert a value to one that JSON can hold."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {name: _jsonable(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(inner) for inner in value]
    if hasattr(value, "tolist"):
        return _jsonable(value.tolist())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _text(value: Any) -> str:
    """Format a value as text: booleans, lists and dictionaries as JSON, and None as empty."""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _use_utf8() -> None:
    """Make standard output UTF-8 with no newline translation, so that CSV and JSON are the same in every locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")


def _print_csv(columns: list[str], rows: Iterable[list[Any]]) -> None:
    """Print rows as CSV, escaping any text that a spreadsheet would run as a formula."""
    _use_utf8()
    ids = [column == "id" or column.endswith("_id") for column in columns]
    writer = csv.writer(sys.stdout)
    writer.writerow(map(escape_formula, columns))
    writer.writerows(
        [
            escape_formula(value, is_id) if isinstance(value, str) else _text(value)
            for value, is_id in zip(row, ids, strict=True)
        ]
        for row in rows
    )


def _print_json(columns: list[str], rows: Iterable[list[Any]]) -> None:
    """Print rows as a JSON array of objects, one on each line."""
    _use_utf8()
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        sys.stdout.write(
            (",\n" if number else "\n") + json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)
        )
    sys.stdout.write("\n]\n")


def _table_cell(value: Any) -> str:
    """Format a value for a table: floats are rounded, and control characters are escaped."""
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) >= 10 else f"{value:.4g}"
    return printable(_text(value))


def _print_table(columns: list[str], rows: Iterable[list[Any]]) -> None:
    """Print aligned columns, wrapped to the terminal's width if there is one and the table is short."""
    from rich.cells import cell_len

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    values = list(rows)
    # A column that is empty throughout, such as `url` in many shops, would only take room from the others.
    kept = [at for at in range(len(columns)) if not values or any(row[at] not in (None, "") for row in values)]
    right = [all(isinstance(row[at], int | float | None) for row in values) for at in kept]
    lines = [[_table_cell(row[at]) for at in kept] for row in [columns, *values]]
    if sys.stdout.isatty() and len(values) <= MOST_ROWS_TO_FIT:
        _print_fitted_table(lines, right)
        return
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            gap + cell if align_right else cell + gap for cell, gap, align_right in zip(line, gaps, right, strict=True)
        ]
        print("  ".join(cells).rstrip())


def _print_fitted_table(lines: list[list[str]], right: list[bool]) -> None:
    """Print a table that fits the terminal. `lines` starts with the header; `right` marks the numeric columns."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header, align_right in zip(lines[0], right, strict=True):
        table.add_column(header, justify="right" if align_right else "left", overflow="fold")
    for line in lines[1:]:
        table.add_row(*line)
    Console(markup=False, emoji=False, highlight=False).print(table)
