"""One source into the spool's `fields`: a column of text for each of our fields, whatever the file calls it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.errors import InputError
from cartgraph.loaders import layouts
from cartgraph.loaders.formats import Source, name_of, path_of, read_source
from cartgraph.loaders.formats.rows import FAULT, LINE, MAX_COLUMNS, too_wide
from cartgraph.loaders.layouts.layout import Layout, columns_in, filled_in, find, selected, squash
from cartgraph.loaders.layouts.usual import FIELDS
from cartgraph.loaders.layouts.weblog import web_log
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.column_mapping import FieldSpec, choose_columns
from cartgraph.loaders.parsing.spool import Spool

# Fields that only a declared layout fills.
LAYOUT_FIELDS = {"products": ("variant_name", "gift_card", "time")}
# DuckDB takes rows ten times faster in inserts of this size than a batch at a time.
BYTES_AN_INSERT = 2**24
# Where a date and its hour are in two columns.
DATE_AND_HOUR = r"if(regexp_matches(`time`, '^\d\d?:'), `date|day` || ' ' || `time`, `time`)"


@dataclass(frozen=True)
class StagedSource:
    """How a source was understood."""

    number: int
    name: str
    layout: Layout | None
    columns: tuple[str, ...]
    mapping: dict[str, list[str]]  # for each field that the source has, the columns it comes from
    rows: int
    delimiter: str


def stage_source(spool: Spool, source: Source, number: int, wanted: FieldSpec, options: LoadOptions) -> StagedSource:
    name, named = name_of(source), layouts.by_name(path_of(source))
    log_layout = web_log(options.urls or spool.settings.urls, spool.settings.visit_minutes)  # type: ignore[arg-type]

    def understand(columns: list[str]) -> tuple[Layout | None, dict[str, str]]:
        layout = layouts.of_kind(name, [named] if named else layouts.by_columns(columns, [log_layout]), wanted.kind)
        return layout, choose_columns(name, wanted, columns, layout, options.map)

    if named and named.beside:
        _spool_beside(spool, source, named.beside, options)
    batches = read_source(source, spool.folder, _known(options), options.encoding, named.marks if named else ())
    columns, delimiter = _spool_raw(spool, batches, understand)
    if not columns:
        raise InputError(f"{name} has no record that can be read; export it again.")
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"{name} {too_wide()}")
    ((rows,),) = spool.rows("SELECT (SELECT count(*) FROM raw) + (SELECT count(*) FROM broken)")
    spool.run("INSERT INTO skipped SELECT $number, line, fault, NULL, true FROM broken", number=number)
    layout, chosen = understand(columns)
    mapping = _define_fields(spool, wanted.kind, columns, layout, chosen)
    return StagedSource(number, name, layout, tuple(columns), mapping, rows, delimiter)


def _known(options: LoadOptions) -> Callable[[str], bool]:
    names = layouts.familiar_names() | {squash(column) for column in options.map.values() if column}
    return lambda cell: squash(cell) in names


def _spool_raw(
    spool: Spool, batches: Iterable[pa.Table], check: Callable[[list[str]], object]
) -> tuple[list[str], str]:
    """Fill `raw`, in which the n-th column is called cn, and `broken`. `check` sees the first columns at once."""
    spool.run("CREATE OR REPLACE TABLE raw (line BIGINT); CREATE OR REPLACE TABLE broken (line BIGINT, fault VARCHAR)")
    columns: list[str] = []
    delimiter, waiting = "", list[pa.Table]()

    def insert() -> None:
        if waiting:
            spool.db.from_arrow(pa.concat_tables(waiting)).insert_into("raw")
            waiting.clear()

    for batch in batches:
        if FAULT in batch.column_names:
            spool.db.from_arrow(batch.rename_columns(["line", "fault"])).insert_into("broken")
            continue
        names = [name for name in batch.column_names if name != LINE]
        if not columns:
            check(names)
            delimiter = (batch.schema.metadata or {}).get(b"delimiter", b"").decode()
        for name in names:
            if name not in columns and len(columns) <= MAX_COLUMNS:
                insert()
                spool.run(f"ALTER TABLE raw ADD c{len(columns)} VARCHAR")
                columns.append(name)
        cells = [_trimmed(batch[name]) if name in names else pa.nulls(len(batch), pa.string()) for name in columns]
        cells = [batch[LINE].cast(pa.int64()), *(cell.cast(pa.string()) for cell in cells)]
        waiting.append(pa.table(cells, names=["line", *(f"c{at}" for at in range(len(columns)))]))
        if sum(table.nbytes for table in waiting) > BYTES_AN_INSERT:
            insert()
    insert()
    return columns, delimiter


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(text, ""), None, text)


def _spool_beside(spool: Spool, source: Source, layout: Layout, options: LoadOptions) -> None:
    path = (path_of(source) or spool.folder).with_name(layout.file)
    if not path.exists():
        raise InputError(f"{name_of(source)} needs {layout.file} in its folder, to say which entities are products.")
    columns, _ = _spool_raw(
        spool, read_source(path, spool.folder, _known(options), options.encoding, layout.marks), len
    )
    select = "SELECT DISTINCT `item` AS item, coalesce(`entity`, `item`) AS entity FROM raw"
    spool.run("CREATE OR REPLACE TABLE beside AS " + filled_in(select, columns, lambda name: f"c{columns.index(name)}"))


def _define_fields(
    spool: Spool, kind: str, columns: list[str], layout: Layout | None, chosen: dict[str, str]
) -> dict[str, list[str]]:
    def cell(column: str) -> str:
        return f"c{columns.index(column)}"

    declared = dict(layout.fields) if layout else {}
    if squash(chosen.get("time", "")) == "time" and find("date|day", columns):
        declared["time"], chosen = DATE_AND_HOUR, {field: chosen[field] for field in chosen if field != "time"}
    sql = dict.fromkeys([*FIELDS[kind], *LAYOUT_FIELDS.get(kind, ()), "skip"], "NULL")
    sql |= {field: filled_in(text, columns, cell) for field, text in declared.items()}
    sql |= {field: cell(column) if column else "NULL" for field, column in chosen.items()}
    select = selected({field: f"({text})::VARCHAR" for field, text in sql.items()})
    rows = filled_in(layout.rows if layout else "raw", columns, cell)
    # The checks read the fields several times, so a layout's work is done once and kept.
    if layout:
        spool.run(f"CREATE OR REPLACE TABLE laid_out AS SELECT line, {select} FROM {rows}; DROP TABLE raw")
    spool.run(f"CREATE OR REPLACE VIEW fields AS {'FROM laid_out' if layout else f'SELECT line, {select} FROM raw'}")

    mapping = {field: columns_in(text, columns) for field, text in declared.items() if field != "skip"}
    mapping = {field: found for field, found in mapping.items() if found or "`" not in declared[field]}
    mapping |= {field: [column.strip()] for field, column in chosen.items()}
    return {field: found for field, found in mapping.items() if found != [""]}
