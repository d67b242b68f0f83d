"""Reads Parquet files and DataFrames, whose typed columns become text like any other's."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cartgraph.loaders.formats.rows import BATCH_BYTES, BATCH_ROWS, LINE, Unreadable, column_names

if TYPE_CHECKING:
    import pandas as pd


def read_parquet(path: Path) -> Iterator[pa.Table]:
    """Yield a Parquet file's rows as batches of text columns, each of bounded size."""
    try:
        # Text is read as a dictionary, since one long value that many rows repeat is stored only once.
        texts = [column.name for column in pq.read_schema(path) if column.type in (pa.string(), pa.large_string())]
        with pq.ParquetFile(path, read_dictionary=texts) as file:
            batches = (part for batch in file.iter_batches(_rows_a_batch(file.metadata)) for part in _bounded(batch))
            yield from _as_text(batches if file.metadata.num_rows else iter([file.schema_arrow.empty_table()]))
    except (pa.ArrowException, OSError) as error:
        raise Unreadable(f"is not a whole Parquet file ({str(error).strip()}); export it again.") from None


def _rows_a_batch(metadata: pq.FileMetaData) -> int:
    """Return how many rows to read at a time, so that a batch stays within BATCH_BYTES."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    return max(1, min(BATCH_ROWS // 4, BATCH_BYTES // (row_bytes + 1)))


def _bounded(batch: pa.RecordBatch) -> Iterator[pa.Table]:
    """Decode a batch's dictionary-encoded columns, yielding slices small enough to stay within BATCH_BYTES."""
    encoded = {at: column for at, column in enumerate(batch.columns) if pa.types.is_dictionary(column.type)}
    lengths = (pc.binary_length(column.dictionary).take(column.indices) for column in encoded.values())
    rows = max(1, BATCH_BYTES // (1 + sum(pc.max(length).as_py() or 0 for length in lengths)))
    for first in range(0, len(batch), rows):
        columns = batch.slice(first, rows).columns
        decoded = [column.dictionary_decode() if at in encoded else column for at, column in enumerate(columns)]
        yield pa.table(decoded, batch.schema.names)


def read_frame(frame: "pd.DataFrame") -> Iterator[pa.Table]:
    """Yield a DataFrame's rows as batches of text columns. A named index becomes a column."""
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index()
    names = column_names([str(name) for name in frame.columns])
    parts = (frame.iloc[first : first + 5 * BATCH_ROWS] for first in range(0, max(len(frame), 1), 5 * BATCH_ROWS))
    return _as_text(pa.table({name: _column(part.iloc[:, at]) for at, name in enumerate(names)}) for part in parts)


def _column(column: "pd.Series") -> pa.Array:
    """Convert a pandas column to Arrow, as text if its values have no common type."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # A column of objects may mix numbers, text and anything else.
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _as_text(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Cast every column to text. A struct's fields get dotted names, and a list becomes JSON."""
    passed = 0
    with ExitStack() as stack:
        # Connecting takes longer than parsing a few posted events, which are text already.
        connect = cache(lambda: stack.enter_context(duckdb.connect()).execute("SET TimeZone = 'UTC'"))
        for table in tables:
            while any(pa.types.is_struct(kind) for kind in table.schema.types):
                table = table.flatten()
            casts = [
                f"{'to_json' if pa.types.is_nested(kind) else ''}(c{at})::VARCHAR"
                for at, kind in enumerate(table.schema.types)
            ]
            if casts:
                text = table.rename_columns([f"c{at}" for at in range(len(casts))])
                if set(table.schema.types) <= {pa.string(), pa.large_string(), pa.null()}:
                    text = text.cast(pa.schema(dict.fromkeys(text.column_names, pa.string())))
                else:
                    text = connect().from_arrow(text).project(", ".join(casts)).to_arrow_table()
                lines = pa.array(np.arange(len(table)) + passed + 1)
                yield text.rename_columns(column_names(table.column_names)).append_column(LINE, lines)
            passed += len(table)
