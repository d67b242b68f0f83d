"""Maps a source's columns to our fields: by its layout, by `--map`, and then by the fields' usual names."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from cartgraph.core.errors import InputError
from cartgraph.loaders.columns.fields import (
    COMBINED_FIELDS,
    KEPT_PREFIX,
    MINOR_FIELDS,
    PERSON_FIELDS,
    FieldSpec,
    kept_field,
    usual_names,
)
from cartgraph.loaders.columns.names import bare_column_name, normalize
from cartgraph.loaders.layouts.layout import Expression, Layout
from cartgraph.loaders.parsing.raw_table import RawTable

# In a file with a list inside each record, these fields are looked for in the list first, and the others outside it.
LIST_FIELDS = {
    "events": ("product_id", "sku", "name", "brand", "category", "price", "quantity", "event", "time"),
    "products": ("sku", "price", "sale_price", "available"),
}
# Separates the values of a field that comes from several columns.
SEPARATOR = "\x1f"


@dataclass(frozen=True)
class FieldSource:
    """The columns that a field comes from, and the SQL over the raw table that gives its text."""

    columns: tuple[str, ...]
    sql: str
    expression: Expression | None = None  # how a layout declared it, if not by naming columns


@dataclass
class ColumnMapping:
    """The mapping from one source's columns to our fields, which is filled in step by step.

    It also collects the ambiguities and errors found on the way, which are reported to the user together.
    """

    raw: RawTable
    spec: FieldSpec
    layout: Layout | None = None
    sources: dict[str, FieldSource] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # fields that the user or the layout says the source has none of
    guessed: set[str] = field(default_factory=set)  # fields that we mapped, and not the user or a layout
    rivals: dict[str, list[str]] = field(default_factory=dict)  # columns whose names suit one field equally well
    not_found: dict[str, str] = field(default_factory=dict)  # field -> a message that its named column is missing
    questions: list[str] = field(default_factory=list)  # what must be answered before the source can be loaded

    def is_open(self, *fields: str) -> bool:
        """Return whether all of these fields are undecided: neither mapped to a column nor declared absent."""
        return not any(name in self.sources or name in self.absent for name in fields)

    @property
    def unused(self) -> list[str]:
        """The columns that no field comes from."""
        used = {column for source in self.sources.values() for column in source.columns} | self.raw.reshaped
        return [column for column in self.raw.columns if column not in used]

    @property
    def candidates(self) -> list[str]:
        """The unused columns that the layout does not say to ignore."""
        return [column for column in self.unused if not (self.layout and self.layout.ignores(column))]

    def use(self, name: str, *columns: str) -> None:
        """Map the field `name` to one column, or to several combined, such as a date and its hour."""
        cells = [self.raw.cell(column) for column in columns]
        if len(cells) == 1:
            sql = cells[0]
        elif name == "refunded_quantity":
            sql = " + ".join(f"abs(coalesce(number({cell}, '.'), 0))" for cell in cells)
        elif name == "time" and len(cells) == 2:
            sql = f"regexp_replace({cells[0]}, '[T ]00:00(:00)?$', '') || coalesce(' ' || {cells[1]}, '')"
        else:
            separator = "-" if name == "time" else SEPARATOR if name in COMBINED_FIELDS else " "
            sql = f"nullif(concat_ws('{separator}', {', '.join(cells)}), '')"
        self.sources[name] = FieldSource(columns, sql)
        self.rivals.pop(name, None)

    def add(self, name: str, *columns: str) -> None:
        """Add these columns to those that the field `name` is already mapped to."""
        self.use(name, *(self.sources[name].columns if name in self.sources else ()), *columns)

    def ask(self, name: str, columns: Sequence[str], doubt: str, otherwise: str = "") -> None:
        """Record a question for the user about whether one of these columns holds the field `name`.

        `doubt` completes the sentence, as in "may be the quantity". The question names the `--map` option that answers
        yes, and `otherwise`, if given, replaces the option that answers no.
        """
        names = [column.strip() for column in columns[:8]]
        subject = f"one of the columns {', '.join(names)}" if names[1:] else f"the column {names[0]}"
        yes = f"--map {name}={'COLUMN' if names[1:] else shlex.quote(names[0])}"
        self.questions.append(f"{subject} {doubt}: pass {yes} if so, or else {otherwise or f'--map {name}='}")


def map_columns(raw: RawTable, spec: FieldSpec, layout: Layout | None, asked: Mapping[str, str]) -> ColumnMapping:
    """Map the fields that the layout declares, that `--map` names in `asked`, or whose usual name a column has."""
    mapping = ColumnMapping(raw, spec, layout)
    for name, declared in layout.fields.items() if layout else ():
        if isinstance(declared, Expression):
            _map_expression(mapping, name, declared)
        else:
            # A layout that is recognised by some of its columns may lack the others.
            _map_named(mapping, name, declared, optional=bool(layout and layout.match))
    for name, column in asked.items():
        _map_named(mapping, name, column, optional=False)
    for name in filter(mapping.is_open, spec.fields):
        if name.startswith(KEPT_PREFIX):
            _map_named(mapping, name, name.removeprefix(KEPT_PREFIX), optional=True)
        else:
            _map_by_usual_name(mapping, name)
    return mapping


def list_columns(columns: Sequence[str]) -> str:
    """Return the first few column names, for a message."""
    return ", ".join(repr(column.strip()[:30]) for column in columns[:20]) + (" and more" if len(columns) > 20 else "")


def _map_expression(mapping: ColumnMapping, name: str, expression: Expression) -> None:
    """Map a field to a layout's SQL expression, unless the source has none of the columns that it refers to."""
    columns = mapping.raw.columns_in(expression.sql)
    if columns or "`" not in expression.sql:
        mapping.sources[_field(mapping, name)] = FieldSource(columns, mapping.raw.bind(expression.sql), expression)


def _map_named(mapping: ColumnMapping, name: str, wanted: str, optional: bool) -> None:
    """Map a field to the column called `wanted`, to several as `this+that`, or to none if it is empty.

    A missing column is recorded in `mapping.not_found`, unless it is `optional`.
    """
    raw, name = mapping.raw, _field(mapping, name)
    parts = [wanted] if wanted in raw.columns or "+" not in wanted else wanted.split("+")
    columns = [column for part in parts if (column := raw.find(part))]
    if not wanted:
        mapping.sources.pop(name, None)
        mapping.absent.add(name)
    elif len(columns) == len(parts) or (columns and optional):
        mapping.use(name, *columns)
    elif not optional:
        fix = "; to name columns by position, pass --no-header" if wanted.isdigit() and not raw.headerless else ""
        mapping.not_found[name] = (
            f"{raw.name} has no column {wanted!r} for {name}; its columns are {list_columns(raw.columns)}{fix}."
        )


def _field(mapping: ColumnMapping, name: str) -> str:
    """Return the field that a name in a layout or in `--map` refers to, or raise an InputError if there is none."""
    fields = mapping.spec.fields
    if name in (*fields, "skip"):
        return name
    if kept_field(name) in fields:
        return kept_field(name)
    raise InputError(f"There is no field {name!r} to map; {mapping.spec.kind} have only {', '.join(fields)}.")


def _map_by_usual_name(mapping: ColumnMapping, name: str) -> None:
    """Map a field to the column that has its most preferred name.

    If several columns tie, they are recorded in `mapping.rivals` instead.
    """
    tiers = usual_names(mapping.spec.kind, name)
    matches = [
        [column for column, spelling in spellings.items() if normalize(simplify(spelling)) in tier]
        for spellings in (_spellings(mapping, name) if tiers else ())
        for tier in tiers
        for simplify in (str, bare_column_name)
    ]
    found = list(dict.fromkeys(chain(*matches))) if name in COMBINED_FIELDS else next(filter(None, matches), [])
    if name in MINOR_FIELDS and (name not in PERSON_FIELDS or "customer_id" in mapping.sources):
        found = found[:1]
    if len(found) == 1 or (found and name in COMBINED_FIELDS):
        mapping.use(name, *found)
        mapping.guessed.add(name)
    elif found:
        mapping.rivals[name] = found


def _spellings(mapping: ColumnMapping, name: str) -> Iterator[dict[str, str]]:
    """Yield maps from candidate columns to the names to match them by, in this field's order of preference.

    A column from a nested list, such as `items.sku`, is also matched without its prefix.
    """
    columns, prefix = mapping.candidates, mapping.raw.list_prefix
    outer = {column: column for column in columns}
    inner = {column: column.removeprefix(prefix) for column in columns if prefix and column.startswith(prefix)}
    in_list_first = name in LIST_FIELDS.get(mapping.spec.kind, ())
    yield from (inner, outer) if in_list_first else (outer, inner)
    # A bare `id` is the id of whatever holds it: an order's line, a product's variant, or the order.
    if name == {"events": "product_id", "products": "sku"}.get(mapping.spec.kind):
        yield {column: name for column, spelling in inner.items() if normalize(spelling) == "id"}
    elif name == "order_id" and prefix and mapping.is_open("event"):
        yield {column: name for column in columns if re.fullmatch("_?id", column, re.IGNORECASE)}
