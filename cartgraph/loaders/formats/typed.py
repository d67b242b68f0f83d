"""Parquet files and DataFrames, whose typed columns become text like any other's."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cartgraph.loaders.formats.rows import BATCH_ROWS, LINE, Unreadable, column_names

if TYPE_CHECKING:
    import pandas as pd


def read_parquet(path: Path) -> Iterator[pa.Table]:
    try:
        with pq.ParquetFile(path) as file:
            batches = (pa.Table.from_batches([batch]) for batch in file.iter_batches(BATCH_ROWS // 4))
            yield from _as_text(batches if file.metadata.num_rows else iter([file.schema_arrow.empty_table()]))
    except (pa.ArrowException, OSError) as error:
        raise Unreadable(f"is not a whole Parquet file ({str(error).strip()}); export it again.") from None


def read_frame(frame: "pd.DataFrame") -> Iterator[pa.Table]:
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    names = column_names([str(name) for name in frame.columns])
    parts = (frame.iloc[first : first + 5 * BATCH_ROWS] for first in range(0, max(len(frame), 1), 5 * BATCH_ROWS))
    return _as_text(pa.table({name: _column(part.iloc[:, at]) for at, name in enumerate(names)}) for part in parts)


def _column(column: "pd.Series") -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # A column of objects may mix numbers, text and anything else.
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _as_text(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    passed = 0
    with duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        for table in tables:
            while any(pa.types.is_struct(kind) for kind in table.schema.types):
                table = table.flatten()
            casts = [
                f"{'to_json' if pa.types.is_nested(kind) else ''}(c{at})::VARCHAR"
                for at, kind in enumerate(table.schema.types)
            ]
            if casts:
                numbered = table.rename_columns([f"c{at}" for at in range(len(casts))])
                text = db.from_arrow(numbered).project(", ".join(casts)).to_arrow_table()
                lines = pa.array(np.arange(len(table)) + passed + 1)
                yield text.rename_columns(column_names(table.column_names)).append_column(LINE, lines)
            passed += len(table)
