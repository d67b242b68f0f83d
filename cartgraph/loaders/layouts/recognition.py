"""Finds the built-in layout that a file has, by its name, its columns' names or their values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from cartgraph.core.errors import InputError
from cartgraph.loaders.columns.fields import FIELDS, usual_names
from cartgraph.loaders.columns.names import find_column, normalize
from cartgraph.loaders.layouts.layout import COLUMN_REFERENCE, Layout, read_layout
from cartgraph.loaders.parsing.raw_table import RawTable

BUILTIN = Path(__file__).with_name("builtin")


@cache
def builtin_layouts() -> list[Layout]:
    """Return the built-in layouts in the order in which they are tried, which is that of their files' names."""
    return [read_layout(path) for path in sorted(BUILTIN.glob("*.toml"))]


def layout_by_name(path: Path | None) -> Layout | None:
    """Return the layout of a file that has no header, and is known by its name."""
    return next((one for one in builtin_layouts() if path and path.name.removesuffix(".gz") == one.file), None)


def with_layout_names(raw: RawTable, layout: Layout) -> RawTable:
    """Return the table with `known_as` mapping the layout's column names to those of a header in another language.

    Columns are matched by the layout's `other_names`, or by position if their values fit one of its `column_orders`.
    """
    translated = {name: find_column("|".join(others), raw.columns) for name, others in layout.other_names.items()}
    known_as = {name: column for name, column in translated.items() if column}
    for order in layout.column_orders:
        by_position = dict(zip(order, raw.columns, strict=False))
        if len(order) <= len(raw.columns) and all(
            raw.profile(by_position[name]).mostly(pattern) for name, pattern in layout.column_values.items()
        ):
            known_as = by_position | known_as
    return replace(raw, known_as=known_as) if known_as else raw


def missing_columns(raw: RawTable, layout: Layout) -> list[str]:
    """Return those of the columns by which a layout is recognised that the table lacks."""
    named = with_layout_names(raw, layout)
    return [name for name in layout.match if not named.find(name)]


def matching_layouts(raw: RawTable) -> list[Layout]:
    """Return the built-in layouts whose identifying columns the table has, in order of precedence."""
    return [layout for layout in builtin_layouts() if not layout.file and not missing_columns(raw, layout)]


def layout_of_kind(source: str, layouts: Sequence[Layout], kind: str) -> Layout | None:
    """Return the first of a source's layouts that is for this kind of file, such as "events", or None if none is.

    Raises an InputError if the source is recognised only as another kind.
    """
    for layout in layouts:
        if layout.kind == kind:
            return layout
    if layouts and kind != "table":
        other = layouts[0]
        raise InputError(f"{source} holds {other.kind} ({other.name}), not {kind}; use cartgraph load {other.kind}.")
    return None


def names_in(layout: Layout) -> set[str]:
    """Return the normalized name of every column that a layout mentions."""
    named = [
        *layout.match,
        *(declared for declared in layout.fields.values() if isinstance(declared, str)),
        *(name for _, name in COLUMN_REFERENCE.findall(layout.sql)),
        *(name for others in layout.other_names.values() for name in others),
    ]
    return {normalize(name) for names in named for name in names.replace("+", "|").split("|")}


@cache
def familiar_names() -> frozenset[str]:
    """Return every column name that we know, by which a header is told from the titles above it."""
    usual = (tier for kind, fields in FIELDS.items() for field in fields for tier in usual_names(kind, field))
    return frozenset().union(*usual, *map(names_in, builtin_layouts())) - {""}
