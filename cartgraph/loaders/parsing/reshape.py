"""Turns a row that holds several products into a row for each: from a JSON list, numbered columns or one cell."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cartgraph.core.errors import InputError
from cartgraph.loaders.columns.fields import usual_names
from cartgraph.loaders.columns.names import bare_column_name, find_column, normalize
from cartgraph.loaders.formats.rows import MAX_COLUMNS, too_wide
from cartgraph.loaders.layouts.layout import Layout
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.raw_table import RawTable
from cartgraph.loaders.parsing.sql import quoted

# The usual names of a column that holds several products, or a product's variants.
PRODUCT_LISTS = "line_items|order_lines|order_items|lines|items|products|product_ids|item_ids|skus|basket|itemset"
VARIANT_LISTS = "variants|variations|skus|offers"
LINE_NUMBER = re.compile(r"(?<!\d)\d{1,3}(?!\d)")


def reshape(raw: RawTable, kind: str, layout: Layout | None, options: LoadOptions) -> RawTable:
    """Rewrite `raw` with one product a row, as the layout says or else as the columns show."""
    if layout and layout.unnest:
        column = raw.find(layout.unnest)
        return _unnest(raw, column, layout.unnest) if column else raw
    if layout and layout.unpivot:
        return _unpivot(raw, layout.unpivot)
    if layout and layout.match:
        return raw
    named = {**(layout.fields if layout else {}), **options.map}.get("product_id")
    if kind == "events":
        return _reshape_events(raw, named if isinstance(named, str) else None, options.split)
    variants = raw.find(VARIANT_LISTS) if kind == "products" else None
    return _unnest(raw, variants, variants) if variants and _holds_objects(raw, variants) else raw


def _reshape_events(raw: RawTable, named: str | None, separator: str | None) -> RawTable:
    """Return the table of events with one product a row, by unpivoting, unnesting or splitting cells as needed.

    `named` is the product column that the user gave, and `separator` is the value of `--split`.
    """
    product_names = named or "|".join(sorted(set().union(*usual_names("events", "product_id"))))
    stems = [bare_column_name(stem) for stem, columns in _numbered_columns(raw).items() if len(columns) > 1]
    if find_column(key := product_names if named else f"{product_names}|product_name|item_name", stems):
        return _unpivot(raw, key)
    by_bare_name = {bare_column_name(column): column for column in raw.columns}
    column = raw.find(product_names) or (
        None if named else by_bare_name.get(find_column(product_names, by_bare_name) or "")
    )
    if column and not _holds_objects(raw, column):
        return _split_cells(raw, column, separator)
    lists = [column for column in raw.columns if _holds_objects(raw, column)]
    wanted = [one for one in lists if named and normalize(named).startswith(normalize(one))]
    if found := wanted[:1] or ([] if named else [one for one in lists if _lists_products(raw, one)][:1]):
        return _unnest(raw, found[0], found[0])
    if not named and (plural := raw.find(PRODUCT_LISTS)) and (split := _split_cells(raw, plural, separator)) is not raw:
        return replace(split, known_as={"product_id": plural})
    return raw


def _holds_objects(raw: RawTable, column: str) -> bool:
    """Return whether any sampled cell of the column is a JSON list of objects."""
    return bool(raw.profile(column).share(re.compile(r"\[\s*\{").match))


def _lists_products(raw: RawTable, column: str) -> bool:
    """Return whether a column of JSON lists has a usual name for an order's lines, or items with a product id."""
    if find_column(PRODUCT_LISTS, [column.rpartition(".")[2]]):
        return True
    keys = {normalize(".".join(path)) for path in _item_paths(raw, column)}
    return not keys.isdisjoint(set().union(*usual_names("events", "product_id")))


def _item_paths(raw: RawTable, column: str) -> list[tuple[str, ...]]:
    """Return the path to every field that any item of a column's lists has."""

    def paths(structure: Any, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        """Yield the path of keys to each leaf of a nested JSON structure."""
        if isinstance(structure, dict):
            for key, inner in structure.items():
                yield from paths(inner, (*above, key))
        elif above:
            yield above

    ((structure,),) = raw.spool.rows(f"""
        SELECT json_group_structure(item) FROM (SELECT unnest({_items(raw, column)}) AS item FROM raw)
        WHERE json_type(item) = 'OBJECT'""")
    return list(paths(json.loads(structure or "null"), ()))


def _items(raw: RawTable, column: str) -> str:
    """Return SQL for the list of the items in a column's JSON list."""
    return f"json_extract(json_list({raw.cell(column)}), '$[*]')"


def _unnest(raw: RawTable, column: str, name: str) -> RawTable:
    """Give each item of a column's JSON lists a row, and each of its fields a column called `name.field`."""
    paths = _item_paths(raw, column)
    pointers = ["".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path) for path in paths]
    added = {
        ".".join([name, *path]): f"json_extract_string(item, {quoted(pointer)})"
        for path, pointer in zip(paths, pointers, strict=True)
    }
    return replace(_explode(raw, _items(raw, column), added, {column}), list_prefix=f"{name}.")


def _numbered_columns(raw: RawTable) -> dict[str, dict[int, str]]:
    """Group columns such as `sku_1` and `sku_2` by the name without its number, as {"sku": {1: "sku_1", ...}}.

    A column with no number, such as `sku`, counts as number 1, or as 0 if there is a number 1 already.
    """
    stems: dict[str, dict[int, str]] = {}
    for column in raw.columns:
        if (number := LINE_NUMBER.search(column)) and normalize(stem := LINE_NUMBER.sub("", column, count=1)):
            stems.setdefault(" ".join(stem.replace("_", " ").split()), {})[int(number[0])] = column
    for stem, columns in stems.items():
        if unnumbered := find_column(stem, raw.columns):
            columns[0 if 1 in columns else 1] = unnumbered
    return stems


def _unpivot(raw: RawTable, key: str) -> RawTable:
    """Turn numbered columns, such as `sku_1` and `sku_2`, into one row for each number.

    `key` lists the possible stems of the product's column as `this|that`. A number whose product is empty gets no row.
    """
    stems = _numbered_columns(raw)
    keys = [at for at, stem in enumerate(stems) if find_column(key, [bare_column_name(stem)])]
    if not keys:
        return raw
    numbers = sorted({number for at in keys for number in list(stems.values())[at]})
    # Other columns may have a number too, such as the second line of an address.
    stems = {
        stem: columns for stem, columns in stems.items() if len(columns) >= len(numbers) or find_column(key, [stem])
    }
    keys = [at for at, stem in enumerate(stems) if find_column(key, [bare_column_name(stem)])]
    lines = (
        [raw.cell(columns[number]) if number in columns else "NULL" for columns in stems.values()] for number in numbers
    )
    is_filled = " OR ".join(f"line[{at + 1}] IS NOT NULL" for at in keys)
    items = f"list_filter([{', '.join('[' + ', '.join(line) + ']' for line in lines)}], lambda line: {is_filled})"
    added = {stem: f"item[{at + 1}]" for at, stem in enumerate(stems)}
    return _explode(raw, items, added, {column for columns in stems.values() for column in columns.values()})


def _split_cells(raw: RawTable, column: str, separator: str | None) -> RawTable:
    """Give each product in a cell a row. The cell is a JSON list, or text with a separator that the user names."""
    values, cell = raw.profile(column), raw.cell(column)
    if separator:
        items = f"list_filter(string_split({cell}, {quoted(separator)}), lambda part: trim(part) != '')"
    elif values.mostly(r"\[\s*([\"'\d].*)?\]|\[\s*[\"'\d].{90,}"):
        items = f"json_extract_string(json_list({cell}), '$[*]')"
    else:
        is_plural = find_column(PRODUCT_LISTS, [column]) is not None
        marks = [mark for mark in "|;," if values.share(re.compile(re.escape(mark)).search) > 0.2]
        # A name may hold a comma, so in a column of single products only ids without spaces count as a list.
        if marks and separator is None and (is_plural or values.mostly(r"[^\s|;,]+([|;,] ?[^\s|;,]+)*")):
            raise InputError(
                f"In {raw.name}, a cell of {column.strip()} seems to list several products; "
                f"pass --split '{marks[0]}' if so, or else --split ''."
            )
        return raw
    return _explode(raw, items, {column: "item"}, set())


def _explode(raw: RawTable, items: str, added: dict[str, str], reshaped: set[str]) -> RawTable:
    """Rewrite `raw` with each row repeated for each `item` of the SQL list `items`, and return its new description.

    `added` maps each new or replaced column to its SQL, which may use `item`. The columns in `reshaped` are emptied,
    since their contents have moved. A row with no items stays, so that it is counted as skipped.
    """
    names = {find_column(name, raw.columns) or name: sql for name, sql in added.items()}
    cells = {column: "NULL" if column in reshaped else raw.cell(column) for column in raw.columns}
    cells |= {name: f"nullif(trim({sql}), '')" for name, sql in names.items()}
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{raw.name} {too_wide()}")
    select = ", ".join(f"{sql}::VARCHAR AS c{at}" for at, sql in enumerate(cells.values()))
    raw.spool.run(f"""
        CREATE OR REPLACE TABLE raw AS SELECT line, {select} FROM (
            SELECT *, unnest(if(len(items) > 0, items, [NULL])) AS item FROM (SELECT *, {items} AS items FROM raw))""")
    return replace(raw, columns=tuple(cells), reshaped=frozenset(reshaped - set(names)))
