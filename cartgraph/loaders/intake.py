"""One source into the spool's `fields`: a column of text for each of our fields, whatever the file calls it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.errors import InputError
from cartgraph.loaders import layouts
from cartgraph.loaders.containers import Source, name_of, path_of, read_source
from cartgraph.loaders.containers.rows import FAULT, LINE, MAX_COLUMNS
from cartgraph.loaders.layouts.layout import Layout, columns_in, filled_in, find, selected, squash
from cartgraph.loaders.layouts.usual import FIELDS, REQUIRED, usual_columns
from cartgraph.loaders.layouts.weblog import web_log
from cartgraph.loaders.options import Options
from cartgraph.loaders.spool import Spool

# Fields that only a declared layout fills.
LAYOUT_FIELDS = {"products": ("variant_name", "gift_card", "time")}
# A column that shows a file of events to have been given as another kind.
OF_EVENTS = {
    "products": "customer_id|visitor_id|session_id|order_id|event|event_type",
    "customers": "product_id|item_id",
}
# Where a date and its hour are in two columns.
DATE_AND_HOUR = r"if(regexp_matches(`time`, '^\d\d?:'), `date|day` || ' ' || `time`, `time`)"


@dataclass(frozen=True)
class Intake:
    """How a source was understood."""

    number: int
    name: str
    layout: Layout | None
    columns: tuple[str, ...]
    mapping: dict[str, list[str]]  # for each field that the source has, the columns it comes from
    rows: int
    delimiter: str


def take(
    spool: Spool,
    source: Source,
    number: int,
    kind: str,
    options: Options,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> Intake:
    name, named = name_of(source), layouts.by_name(path_of(source))
    log_layout = web_log(options.urls or spool.settings.urls, spool.settings.visit_minutes)  # type: ignore[arg-type]
    required = REQUIRED.get(kind, required)
    fields = {field: FIELDS[kind][field] for field in (*required, *optional)} if kind == "table" else FIELDS[kind]

    def understand(columns: list[str]) -> tuple[Layout | None, dict[str, str]]:
        layout = layouts.of_kind(name, [named] if named else layouts.by_columns(columns, [log_layout]), kind)
        return layout, _chosen_columns(name, kind, fields, required, columns, layout, options)

    if named and named.beside:
        _spool_beside(spool, source, named.beside, options)
    batches = read_source(source, spool.folder, _known(options), options.encoding, named.marks if named else ())
    columns, delimiter = _spool_raw(spool, batches, understand)
    ((rows, broken),) = spool.rows(
        "SELECT count(*) + (SELECT count(*) FROM broken), (SELECT count(*) FROM broken) FROM raw"
    )
    if len(columns) > MAX_COLUMNS or not columns:
        raise InputError(
            f"{name} has {'too many fields' if columns else 'no record that can be read'}; export it again."
        )
    if broken:
        spool.run("INSERT INTO skipped SELECT $number, line, fault, NULL, true FROM broken", number=number)
    layout, chosen = understand(columns)
    mapping = _define_fields(spool, kind, columns, layout, chosen)
    return Intake(number, name, layout, tuple(columns), mapping, rows, delimiter)


def _known(options: Options) -> Callable[[str], bool]:
    names = layouts.familiar_names() | {squash(column) for column in options.map.values() if column}
    return lambda cell: squash(cell) in names


def _spool_raw(
    spool: Spool, batches: Iterable[pa.Table], check: Callable[[list[str]], object]
) -> tuple[list[str], str]:
    """Fill `raw`, in which the n-th column is called cn, and `broken`. `check` sees the first columns at once."""
    spool.run("CREATE OR REPLACE TABLE raw (line BIGINT); CREATE OR REPLACE TABLE broken (line BIGINT, fault VARCHAR)")
    columns: list[str] = []
    delimiter = ""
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
                spool.run(f"ALTER TABLE raw ADD c{len(columns)} VARCHAR")
                columns.append(name)
        cells = [_trimmed(batch[name]) if name in names else pa.nulls(len(batch), pa.string()) for name in columns]
        table = pa.table([batch[LINE], *cells], names=["line", *(f"c{at}" for at in range(len(cells)))])
        spool.db.from_arrow(table).insert_into("raw")
    return columns, delimiter


def _trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(text, ""), None, text)


def _spool_beside(spool: Spool, source: Source, layout: Layout, options: Options) -> None:
    path = (path_of(source) or spool.folder).with_name(layout.file)
    if not path.exists():
        raise InputError(f"{name_of(source)} needs {layout.file} in its folder, to say which entities are products.")
    columns, _ = _spool_raw(
        spool, read_source(path, spool.folder, _known(options), options.encoding, layout.marks), len
    )
    select = "SELECT DISTINCT `item` AS item, coalesce(`entity`, `item`) AS entity FROM raw"
    spool.run("CREATE OR REPLACE TABLE beside AS " + filled_in(select, columns, lambda name: f"c{columns.index(name)}"))


def _chosen_columns(
    name: str,
    kind: str,
    fields: dict[str, str],
    required: Sequence[str],
    columns: list[str],
    layout: Layout | None,
    options: Options,
) -> dict[str, str]:
    """The column of each field that `--map` or its usual name settles. An empty one means that there is none."""
    chosen = {}
    for field, column in options.map.items():
        if field not in FIELDS[kind]:
            raise InputError(f"--map names the field {field!r}, and {kind} have only {', '.join(FIELDS[kind])}.")
        found = column if column in columns else find(column.replace("|", ""), columns)
        if column and found is None:
            raise InputError(f"{name} has no column {column!r} for --map; its columns are {_listed(columns)}.")
        chosen[field] = found if column and found else ""
    if layout is None:
        if not options.map and (stray := find(OF_EVENTS.get(kind, ""), columns)):
            raise InputError(
                f"{name} has the column {stray}, so it holds events, not {kind}; use cartgraph load events."
            )
        free = [column for column in columns if column not in chosen.values()]
        chosen |= usual_columns(name, {field: fields[field] for field in fields if field not in chosen}, free)
        # An order line with no SKU still names its product.
        named = kind == "events" and squash(chosen.get("name", "name")) not in ("", "name", "title", "description")
        for field in required:
            if field not in chosen and not (named and field == "product_id"):
                raise InputError(
                    f"{name} has no {field} column among {_listed(columns)}; name it with --map {field}=COLUMN."
                    if kind != "table"
                    else f"{name} has no {field} column among {_listed(columns)}; give it a header line that has one."
                )
    return chosen


def _listed(columns: list[str]) -> str:
    return ", ".join(repr(column.strip()[:30]) for column in columns[:12]) + (" and more" if len(columns) > 12 else "")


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
