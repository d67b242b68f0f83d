"""Stages one source as the spool's `fields`: a column of text for each of our fields, whatever the file calls it."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import duckdb

from cartgraph.core.errors import InputError
from cartgraph.loaders.columns.fields import PERSON_FIELDS, REQUIRED, FieldSpec
from cartgraph.loaders.columns.inference import infer_event_fields, infer_product_fields
from cartgraph.loaders.columns.mapping import ColumnMapping, list_columns, map_columns
from cartgraph.loaders.columns.names import bare_column_name, find_column, normalize
from cartgraph.loaders.formats import Source, name_of, path_of, read_source
from cartgraph.loaders.formats.grid import VALUE, ReadHints
from cartgraph.loaders.layouts import recognition
from cartgraph.loaders.layouts.draft import save_draft
from cartgraph.loaders.layouts.layout import Layout, read_layout
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.raw_table import RawTable, fill_raw_table
from cartgraph.loaders.parsing.reshape import PRODUCT_LISTS, reshape
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.sql import select_list
from cartgraph.loaders.parsing.time_zones import set_time_zone
from cartgraph.loaders.parsing.url_patterns import define_url_macros

# A column that shows a file of events to have been given as another kind.
OF_EVENTS = {
    "products": "customer_id|visitor_id|session_id|order_id|event|event_type",
    "customers": "product_id|item_id",
}
VAGUE_NAMES = ("name", "title", "description")


@dataclass(frozen=True)
class StagedSource:
    """How one source was read: its layout, its options, and the columns that each field comes from."""

    number: int  # its place among the load's sources
    name: str
    layout: Layout | None
    options: LoadOptions  # the load's, with the layout's
    columns: tuple[str, ...]
    mapping: dict[str, list[str]]  # for each field that the source has, the columns that it comes from
    rows: int
    delimiter: str
    is_order_headers: bool = False  # its rows are orders, which complete the lines of another source
    notes: list[str] = field(default_factory=list)  # what parsing found that the user should know


@dataclass(frozen=True)
class MappedSource:
    """A source that has been read into the table `raw`, with its columns mapped by name but not yet by value."""

    number: int
    mapping: ColumnMapping
    options: LoadOptions

    @property
    def names_products(self) -> bool:
        """Whether it has a column of product ids or SKUs, or one that is clearly the product's name.

        An order line with no SKU may have only the name.
        """
        name = self.mapping.sources.get("name")
        by_name = name and name.columns and normalize(bare_column_name(name.columns[0])) not in VAGUE_NAMES
        return bool(by_name or {"product_id", "sku"} & {*self.mapping.sources, *self.mapping.rivals})


def stage_source(spool: Spool, source: Source, number: int, spec: FieldSpec, options: LoadOptions) -> StagedSource:
    """Read a source, map its columns, and define the spool's view `fields` over it. Returns how it was read."""
    return define_fields(read_and_map(spool, source, number, spec, options))


def read_and_map(
    spool: Spool, source: Source, number: int, spec: FieldSpec, options: LoadOptions, alone: bool = True
) -> MappedSource:
    """Read a source into `raw`, give it one product a row, and map the columns that are named.

    A source that is not `alone` in its load may lack columns that another one has.
    """
    name = name_of(source)
    given = read_layout(Path(options.layout)) if options.layout else recognition.layout_by_name(path_of(source))
    if given:
        given = recognition.layout_of_kind(name, [given], spec.kind) or given.model_copy(update={"fields": {}})
        options = options.over(given.options)
    if given and given.beside:
        _read_beside(spool, source, given.beside, options)

    may_refuse_early = alone and not given and not options.save_layout
    check_early = partial(_refuse_early, spec=spec, options=options) if may_refuse_early else None
    raw = fill_raw_table(spool, name, read_source(source, spool.folder, _hints(given, options)), check_early)
    spool.run("INSERT INTO skipped SELECT $number, line, fault, NULL, true FROM broken", number=number)
    if given and (missing := recognition.missing_columns(raw, given)):
        raise InputError(f"{name} lacks the column {missing[0]} of the layout {given.name}; check that it is its file.")
    layout = given or recognition.layout_of_kind(name, recognition.matching_layouts(raw), spec.kind)
    if layout:
        raw, options = recognition.with_layout_names(raw, layout), options.over(layout.options)
    elif not options.map and (stray := find_column(OF_EVENTS.get(spec.kind, ""), raw.columns)):
        raise InputError(
            f"{name} has the column {stray}, so it holds events, not {spec.kind}; use cartgraph load events."
        )
    raw = reshape(raw, spec.kind, layout, options)
    implied = {field: column for field, column in raw.known_as.items() if not layout}
    return MappedSource(number, map_columns(raw, spec, layout, {**implied, **options.map}), options)


def define_fields(source: MappedSource, from_headers: Collection[str] = (), is_headers: bool = False) -> StagedSource:
    """Map the remaining columns by their values, define the view `fields`, and return how the source was read.

    Raises an InputError with the open questions if any column is in doubt.

    `from_headers` are the fields that a file of order headers gives it, and `is_headers` says that it is one.
    """
    mapping, options, raw = source.mapping, source.options, source.mapping.raw
    mapping.absent |= {name for name in from_headers if mapping.is_open(name)}
    if mapping.spec.kind == "events":
        infer_event_fields(mapping, has_default_event=bool(options.event) or is_headers)
    elif mapping.spec.kind == "products":
        infer_product_fields(mapping)
    for name, (first, second, *_) in mapping.rivals.items():
        fix = "rename one" if first.strip() == second.strip() else f"choose with --map {name}={shlex.quote(first)}"
        mapping.questions.append(f"both {first.strip()} and {second.strip()} could be {name}: {fix}")
    # The first of the ids that a source has is its customer_id, which the others stand in for on a row that has none.
    if "customer_id" not in mapping.sources and (first_id := [id for id in PERSON_FIELDS if id in mapping.sources]):
        mapping.sources["customer_id"] = mapping.sources.pop(first_id[0])
    if options.save_layout:
        save_draft(Path(options.save_layout), mapping, options)
    if not is_headers:
        _require_columns(source)
    if mapping.questions:
        raise InputError(f"In {raw.name}, {'; '.join(mapping.questions)}.")
    has_person = {*PERSON_FIELDS, "session_id", "order_id"} & {*mapping.sources, *from_headers}
    if mapping.spec.kind == "events" and not has_person:
        raise _no_column(mapping, "customer_id")
    _create_fields(mapping, options)
    columns = {name: [column.strip() for column in one.columns] for name, one in mapping.sources.items()}
    if mapping.layout and (joined := raw.columns_in(mapping.layout.rows)):
        used = {column for named in columns.values() for column in named}
        columns |= {"rows": more} if (more := [column for column in joined if column not in used]) else {}
    shown = tuple(column for column in raw.columns if column not in raw.reshaped)
    return StagedSource(
        source.number, raw.name, mapping.layout, options, shown, columns, raw.rows, raw.delimiter, is_headers
    )


def _refuse_early(start: RawTable, spec: FieldSpec, options: LoadOptions) -> None:
    """Refuse a long file by its first rows, if it lacks a column that no layout or reshaping could supply."""
    if recognition.layout_of_kind(start.name, recognition.matching_layouts(start), spec.kind):
        return
    try:
        _require_columns(MappedSource(0, map_columns(start, spec, None, options.map), options))
    except InputError:
        has_lists = any(start.profile(column).share(re.compile(r"\[").match) for column in start.columns)
        if not (has_lists or start.find(PRODUCT_LISTS) or any(re.search(r"\D\d", name) for name in start.columns)):
            raise


def _require_columns(source: MappedSource) -> None:
    """Refuse a source that lacks a column that the user named, or a field that its kind or its layout requires."""
    mapping = source.mapping
    if mapping.not_found:
        raise InputError(next(iter(mapping.not_found.values())))
    for name in (*mapping.spec.required, *(mapping.layout.required if mapping.layout else ())):
        by_name = mapping.spec.kind == "events" and name == "product_id" and source.names_products
        if name not in mapping.sources and name not in mapping.rivals and not by_name:
            raise _no_column(mapping, name)


def _no_column(mapping: ColumnMapping, name: str) -> InputError:
    """Return the error for a source that lacks the field `name`, advising the option that suits its shape."""
    raw, kind = mapping.raw, mapping.spec.kind
    missing = f"{raw.name} has no {name} column among {list_columns(raw.columns)}"
    if kind not in REQUIRED:
        return InputError(f"{missing}; give it a header line that has one.")
    baskets = "; if each line is one basket of products, pass --baskets" if kind == "events" else ""
    if raw.ragged and baskets and not mapping.sources:
        return InputError(f"{raw.name} has no header, and its lines differ in length{baskets}.")
    if raw.headerless:
        positions = " ".join(f"--map {one}=N" for one in ("customer_id",) * bool(baskets) + REQUIRED[kind])
        return InputError(f"{raw.name} has no header line; name its columns by position from 1: {positions}{baskets}.")
    fix = f"name it with --map {name}=COLUMN"
    if name == "product_id" and "order_id" in mapping.sources:
        fix += ", or load the file of its order lines in the same command"
    elif name == "customer_id" and baskets:
        fix += ", or only the order with --map order_id=COLUMN"
    elif not mapping.sources or any(VALUE.fullmatch(column) for column in raw.columns):
        fix += f"; if that line is data, pass --no-header and name columns by position from 1{baskets}"
    return InputError(f"{missing}; {fix}.")


def _create_fields(mapping: ColumnMapping, options: LoadOptions) -> None:
    """Define the view `fields` over the table `raw`, or over the result of a layout's SQL."""
    raw, layout, spool = mapping.raw, mapping.layout, mapping.raw.spool
    set_time_zone(spool.db, options.timezone or spool.settings.timezone)
    # A layout's SQL may use the fields before it, so those keep their order, after the fields that are missing.
    sql = {name: "NULL" for name in (*mapping.spec.fields, "skip") if name not in mapping.sources}
    sql |= {name: source.sql for name, source in mapping.sources.items()}
    select = select_list({name: f"({text})::VARCHAR" for name, text in sql.items()})
    if not layout or not layout.sql.removeprefix("raw"):
        spool.run(f"CREATE OR REPLACE VIEW fields AS SELECT line, {select} FROM raw")
        return
    if re.search("url_event|url_product|longest_pause", layout.sql):
        define_url_macros(spool, options.urls or spool.settings.urls)  # type: ignore[arg-type]
    # The checks read the fields several times, so a layout's SQL is run once and its result kept.
    try:
        spool.run(f"CREATE OR REPLACE TABLE laid_out AS SELECT line, {select} FROM {raw.bind(layout.rows)}")
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The SQL of the layout {layout.name} fails on {raw.name} ({cause}); correct it.") from None
    spool.run("DROP TABLE raw; CREATE OR REPLACE VIEW fields AS FROM laid_out")


def _hints(layout: Layout | None, options: LoadOptions) -> ReadHints:
    """Return the `ReadHints` for a file's reader: the options, and the column names that would mark a row as the
    header.
    """
    own = {*map(normalize, options.map.values()), *(recognition.names_in(layout) if layout else ())}
    names = recognition.familiar_names() | {name for name in own if name and not name.isdigit()}
    return ReadHints(
        lambda cell: len(cell) < 200 and not names.isdisjoint([normalize(cell), normalize(bare_column_name(cell))]),
        options.encoding,
        options.header,
        layout.match if layout and layout.file else (),
        options.baskets,
    )


def _read_beside(spool: Spool, source: Source, file: str, options: LoadOptions) -> None:
    """Read the companion `file` from the source's folder into the spool's table `beside`.

    That file pairs each product id (`item`) with the id that the source's knowledge graph uses for it (`entity`).
    """
    path = (path_of(source) or spool.folder).with_name(file)
    if not path.exists():
        raise InputError(f"{name_of(source)} needs {file} in its folder, to say which entities are products.")
    hints = _hints(recognition.layout_by_name(path), replace(options, header=None))
    raw = fill_raw_table(spool, str(path), read_source(path, spool.folder, hints))
    select = "SELECT DISTINCT `item` AS item, coalesce(`entity`, `item`) AS entity FROM raw"
    spool.run(f"CREATE OR REPLACE TABLE beside AS {raw.bind(select)}")
