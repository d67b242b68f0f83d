"""The spool's table `raw`: one source's cells as text, before anything is known of what they mean."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.errors import InputError
from cartgraph.loaders.columns.names import find_column
from cartgraph.loaders.columns.profile import ColumnProfile
from cartgraph.loaders.formats.rows import BATCH_BYTES, FAULT, LINE, MAX_COLUMNS, too_wide
from cartgraph.loaders.layouts.layout import COLUMN_REFERENCE
from cartgraph.loaders.parsing.spool import Spool

# Longer text is cut here, unless it is a JSON list of objects. No field keeps nearly as much.
MAX_CELL_CHARACTERS = 50_000
PROFILED_CELLS, PROFILED_VALUES = 30_000, 200


@dataclass(frozen=True)
class RawTable:
    """Describes the table `raw`, which has the column `line` and then the source's columns as c0, c1 and so on."""

    spool: Spool
    name: str  # of the source
    columns: tuple[str, ...]
    rows: int  # the lines or records that were read, including those that could not be
    delimiter: str = ""
    headerless: bool = False
    ragged: bool = False  # many lines have another number of fields than the first
    known_as: Mapping[str, str] = field(default_factory=dict)  # a layout's name -> the column that is its translation
    list_prefix: str = ""  # of the columns that came from a list inside each record, such as "items."
    reshaped: frozenset[str] = frozenset()  # columns whose contents were moved into others

    def find(self, wanted: str) -> str | None:
        """Return the column called `wanted`, which may list alternatives as `this|that`."""
        if wanted in self.columns:
            return wanted
        translated = find_column(wanted, self.known_as)
        return find_column(wanted, self.columns) or (self.known_as[translated] if translated else None)

    def cell(self, column: str) -> str:
        """Return a column's name in SQL."""
        return f"c{self.columns.index(column)}"

    def bind(self, sql: str) -> str:
        """Return a layout's SQL with each column name in backticks replaced by its name in `raw`.

        A missing column becomes NULL, and a name with a leading `?` becomes whether the column exists.
        """

        def bound(reference: re.Match[str]) -> str:
            """Return the SQL for one column reference."""
            column = self.find(reference[2])
            return str(bool(column)) if reference[1] else self.cell(column) if column else "NULL::VARCHAR"

        return COLUMN_REFERENCE.sub(bound, sql)

    def columns_in(self, sql: str) -> tuple[str, ...]:
        """Return those of the columns that a layout's SQL refers to."""
        return tuple(dict.fromkeys(filter(None, (self.find(name) for _, name in COLUMN_REFERENCE.findall(sql)))))

    def profile(self, column: str) -> ColumnProfile:
        """Return a column's profile: its commonest values in a sample of the rows."""
        return ColumnProfile(self._common_values.get(self.cell(column), {}))

    def depends_on(self, column: str, key: str) -> bool:
        """Test a functional dependency: return whether rows that agree on the SQL `key` always agree on this column."""
        differing = f"SELECT 1 FROM raw WHERE {key} IS NOT NULL GROUP BY {key} HAVING min({{0}}) != max({{0}}) LIMIT 1"
        return not self.spool.rows(differing.replace("{0}", self.cell(column)))

    @cached_property
    def _common_values(self) -> dict[str, dict[str, int]]:
        """For each column, the counts of its commonest values among rows from all over the table."""
        one_in = 1 + self.rows // max(1000, PROFILED_CELLS // len(self.columns))
        found: dict[str, dict[str, int]] = {}
        for cell, value, count in self.spool.rows(f"""
            WITH sampled AS (SELECT left(COLUMNS(* EXCLUDE line), 100) FROM raw WHERE hash(line) % {one_in} = 0)
            SELECT cell, value, count(*) AS n FROM (UNPIVOT sampled ON COLUMNS(*) INTO NAME cell VALUE value)
            WHERE stated(value) IS NOT NULL AND NOT value ^@ '0000-00-00' GROUP BY cell, value
            QUALIFY row_number() OVER (PARTITION BY cell ORDER BY n DESC, value) <= {PROFILED_VALUES}
            ORDER BY n DESC, value"""):
            found.setdefault(cell, {})[value] = count
        return found


def fill_raw_table(
    spool: Spool, name: str, batches: Iterable[pa.Table], check_early: Callable[[RawTable], object] | None = None
) -> RawTable:
    """Copy the batches into the table `raw` and the unreadable lines into `broken`, and return `raw`'s description.

    `check_early` sees the start of a long delimited file, so that it can refuse one without waiting for the rest.
    """
    spool.run("CREATE OR REPLACE TABLE raw (line BIGINT); CREATE OR REPLACE TABLE broken (line BIGINT, fault VARCHAR)")
    columns, metadata, waiting = list[str](), dict[bytes, bytes](), list[pa.Table]()

    def insert() -> None:
        """Insert the buffered batches into `raw`."""
        # DuckDB takes rows ten times faster in inserts of BATCH_BYTES than a small batch at a time.
        if waiting:
            spool.db.from_arrow(pa.concat_tables(waiting)).insert_into("raw")
            waiting.clear()

    def described() -> RawTable:
        """Return the description of what `raw` holds so far."""
        ((good, broken),) = spool.rows("SELECT (SELECT count(*) FROM raw), (SELECT count(*) FROM broken)")
        delimiter, headerless = metadata.get(b"delimiter", b"").decode(), b"headerless" in metadata
        return RawTable(spool, name, tuple(columns), good + broken, delimiter, headerless, ragged=broken > good / 4)

    for batch in batches:
        if FAULT in batch.column_names:
            spool.db.from_arrow(batch.rename_columns(["line", "fault"])).insert_into("broken")
            continue
        metadata |= batch.schema.metadata or {}
        names = [column for column in batch.column_names if column != LINE]
        for column in (column for column in names if column not in columns):
            if len(columns) == MAX_COLUMNS:
                raise InputError(f"{name} {too_wide()}")
            insert()
            spool.run(f"ALTER TABLE raw ADD c{len(columns)} VARCHAR")
            columns.append(column)
        is_delimited = b"delimiter" in metadata
        cells = [
            _cleaned(batch[one], is_delimited) if one in names else pa.nulls(len(batch), pa.string()) for one in columns
        ]
        waiting.append(pa.table([batch[LINE].cast(pa.int64()), *cells], ["line", *map(str, range(len(columns)))]))
        if sum(table.nbytes for table in waiting) > BATCH_BYTES:
            insert()
            if check_early and is_delimited:
                check_early(described())
                check_early = None
    insert()
    if not columns:
        raise InputError(f"{name} has no record that can be read; export it again.")
    return described()


def _cleaned(column: pa.ChunkedArray, is_trimmed: bool) -> pa.ChunkedArray:
    """Return the column with its cells trimmed, unless it `is_trimmed` already, and with empty cells as NULL.

    A cell is cut to MAX_CELL_CHARACTERS, unless it is a JSON list of objects.
    """
    text = (column if is_trimmed else pc.utf8_trim_whitespace(column)).cast(pa.string())
    lengths = pc.min_max(pc.binary_length(text)).as_py()
    if (lengths["max"] or 0) > MAX_CELL_CHARACTERS:
        is_records = pc.match_substring_regex(text, r"^\[\s*\{")
        text = pc.if_else(is_records, text, pc.utf8_slice_codeunits(text, 0, MAX_CELL_CHARACTERS))
    return pc.if_else(pc.equal(text, ""), None, text) if lengths["min"] == 0 else text
