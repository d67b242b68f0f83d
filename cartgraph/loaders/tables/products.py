"""Parses catalogue files into the spool's `products`, and groups their rows into one entry for each product."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cartgraph.loaders.columns.fields import KEPT_PREFIX, kept_field
from cartgraph.loaders.columns.names import normalize
from cartgraph.loaders.columns.profile import DATE
from cartgraph.loaders.columns.vocabulary import MISSING, YES_OR_NO, parse_availability
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.sql import identifier, quoted
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, totals
from cartgraph.loaders.products.product import MAX_NAME_CHARACTERS
from cartgraph.loaders.products.variants import OFFERS, PARTIAL, PLATFORM

DESCRIBED = ("name", "description", "category", "brand", "tags", "url", "image")
# What a product and each of its variants can state for itself. An empty cell leaves these as they were.
SALE_FIELDS = ("price", "available", "published", "stock", "backorder")
NUMBER = re.compile(r"'?([-−]?)[\d.,]+( ?(pcs|units?|stk)\.?)?", re.IGNORECASE)


def spool_products(values: ValueParser) -> None:
    """Parse the source's rows, each of which is a product or one of its variants."""
    layout = values.source.layout
    is_plain = not (layout and layout.match)
    if is_plain:
        _continue_products(values)
    has_product_0 = values.has("parent_id") and values.spool.rows("FROM fields WHERE product_id = '0' LIMIT 1")
    parsed = {
        "id": values.id("product_id"),
        "parent": values.id("parent_id", nobody=MISSING if has_product_0 else (*MISSING, "0", "0.0")),
        "own_sku": values.id("sku", nobody=MISSING),
        "regular": values.number("price"),
        "reduced": _sale_price(values),
    }
    # With no parent named, several rows of one id are its variants if they differ in their SKUs, or if only the first
    # has the name. That first row is then the product's own too.
    grouped = {
        "has_skus": "min(own_sku) OVER (PARTITION BY id) != max(own_sku) OVER (PARTITION BY id)",
        "has_one_name": "count(name) OVER (PARTITION BY id) = 1 AND count(*) OVER (PARTITION BY id) > 1",
        "place": "row_number() OVER (PARTITION BY id ORDER BY line)",
    }
    grouped = grouped if is_plain else {"has_skus": "false", "has_one_name": "false", "place": "1"}
    kept = {field: _as_tags(field) for field in map(kept_field, values.spool.settings.keep_columns)}
    values.keep(
        "products",
        {
            "product_id": "coalesce(parent, id)",
            "own_id": "id",
            # Which variant the row is, if any.
            "variant": """CASE WHEN parent != id THEN id WHEN parent = id THEN coalesce(variant_options, id)
                WHEN parent IS NULL AND (has_skus OR has_one_name) AND own_sku IS NOT NULL THEN own_sku
                WHEN parent IS NULL AND has_one_name THEN '#' || place END""",
            "is_own_row": "parent IS NULL AND (name IS NOT NULL AND has_one_name OR variant IS NULL)",
            "sku": "own_sku",
            "slug": "slug",
            "variant_name": f"if(parent IS NULL, NULL, left(coalesce(variant_name, name), {MAX_NAME_CHARACTERS}))",
            "name": f"label(left(name, {MAX_NAME_CHARACTERS}))",
            "description": "nullif(plain_text(stated(description)), '')"
            if values.has("description")
            else "description",
            "category": "nullif(categories(stated(category)), [])",
            "brand": "label(stated(brand))",
            "tags": "nullif(items(stated(tags), '[,;|]'), [])",
            "url": "safe_link(stated(url))",
            "image": "safe_link(first_link(stated(image)))",
            "price": "coalesce(if(reduced > 0, reduced, NULL), if(regular >= 0, regular, NULL))",
            "is_unpriced": f"{values.has('price')} AND stated(price) IS NULL",
            "available": _both(_yes(values, "available", _in_stock), _yes(values, "sold_out", _is_not_flagged)),
            "published": _both(_yes(values, "published", _is_visible), _yes(values, "hidden", _is_not_flagged)),
            "stock": _yes(values, "stock", _in_stock),
            "backorder": _yes(values, "backorder", _in_stock),
            "gift_card": "lower(gift_card) IN ('true', 'yes', 't', 'y', '1')",
            "warehouse": "warehouse",
            "time": values.time("time"),
            # The parts of a sparse export are one catalogue, in which the latest value of each property wins.
            "catalogue": "-1" if layout and layout.sparse else str(values.source.number),
            **kept,
        },
        [
            Check("own_id IS NULL", "no product id"),
            totals("own_id"),
            overlong(
                "product_id", "own_id", "brand", *(f"longest({identifier(one)})" for one in ("category", "tags", *kept))
            ),
        ],
        [parsed, grouped],
        optional=("price", "url", "image"),
    )


def _continue_products(values: ValueParser) -> None:
    """Make a row with a SKU and no name a variant of the product above it, which is how many exports list variants.

    This applies if the row has no product id. It also applies if the file uses SKUs as its product ids and has a column
    of variant options.
    """
    if not values.has("name") or values.has("parent_id"):
        return
    mapping = values.source.mapping
    has_options = any(re.search("option|variant", normalize(column)) for column in values.source.columns)
    is_by_sku = has_options and not values.has("sku") and "sku" in normalize(mapping["product_id"][0])
    continues = "name IS NULL AND " + (
        "product_id IS NOT NULL" if is_by_sku else "product_id IS NULL AND sku IS NOT NULL"
    )
    if values.spool.rows(f"FROM fields WHERE {continues} LIMIT 1"):
        above = f"last_value(if({continues}, NULL, product_id) IGNORE NULLS) OVER (ORDER BY line)"
        parent = f"if({continues}, coalesce({above}, product_id), product_id)"
        values.replace_fields({"product_id": parent, "sku": "product_id" if is_by_sku else "sku"})
        mapping.setdefault("sku", mapping["product_id"])


def _sale_price(values: ValueParser) -> str:
    """Return SQL for the sale price, which is NULL unless it is in force now."""
    applies = f"coalesce({_yes(values, 'sale_applies', _in_stock)}, true)"
    if values.has("sale_starts") or values.has("sale_ends"):
        applies += f" AND in_force(sale_starts, sale_ends, {values.options.dates != 'month-first'})"
    return f"if({applies}, {values.number('sale_price')}, NULL)"


def _as_tags(field: str) -> str:
    """Return SQL for the values of a kept column as tags, such as `colour:red`."""
    prefix = quoted(field.removeprefix(KEPT_PREFIX) + ":")
    return f"list_transform(items(stated({identifier(field)}), '[,;|]'), lambda value: {prefix} || value)"


def _in_stock(text: str) -> str | None:
    """Return "yes" or "no" for a stock cell, which is a word or a count, or None if the word is unknown."""
    if number := NUMBER.fullmatch(text):
        return "yes" if re.search("[1-9]", text) and not number[1] else "no"
    return parse_availability(text)


def _is_visible(text: str) -> str | None:
    """Return "yes" or "no" for a visibility cell, or None if its meaning is unknown.

    Numbers other than 1, 0 and -1 are unknown, since platforms disagree about them.
    """
    if text == "none":
        return "no"
    return (
        _in_stock(text)
        if re.fullmatch(r"'?-?[01](\.0)?", text)
        else None
        if NUMBER.fullmatch(text)
        else parse_availability(text)
    )


def _is_not_flagged(text: str) -> str | None:
    """Return "yes" if a cell of a column such as `discontinued` or `deleted_at` leaves the product on sale.

    It is "no" if the flag or date is set, and None for an unknown word.
    """
    if text.startswith("0000-00-00"):
        return "yes"
    flagged = "yes" if re.fullmatch(DATE, text) else _in_stock(text) if NUMBER.fullmatch(text) else None
    return {"yes": "no", "no": "yes"}.get(flagged or YES_OR_NO.get(normalize(text), "")) or parse_availability(text)


def _yes(values: ValueParser, field: str, meaning_of: Callable[[str], str | None]) -> str:
    """Return SQL that is true for a cell that means yes, false for no, and NULL for an empty one."""
    return f"({values.coded(field, meaning_of, ('yes', 'no'))} = 0)"


def _both(first: str, second: str) -> str:
    """Return SQL that is false if either flag is, and NULL only if both are."""
    return f"least({first}, {second})"


def entries(spool: Spool, sources: Sequence[StagedSource]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield what each catalogue says of each product, earlier catalogues first, for `Product.with_entry`."""

    def own(value: str) -> str:
        """Return SQL for the latest value among the product's own rows, as opposed to its variants'."""
        return f"arg_max({value}, (time, line)) FILTER (is_own_row)"

    kept = list(map(kept_field, spool.settings.keep_columns))
    described = [f"coalesce({own(field)}, arg_min({field}, line)) AS {field}" for field in DESCRIBED]
    described += [f"list_sort(list_distinct(flatten(list({one})))) AS {one}" for one in map(identifier, kept)]
    # A product is in stock if any warehouse has it. Of other repeated rows, the last stands.
    stocked = [
        f"coalesce(bool_or({one}) FILTER (is_own_row AND warehouse IS NOT NULL), {own(one)}) AS {one}"
        for one in ("available", "stock", "published")
    ]
    sql = f"""
        SELECT product_id, min(source) AS source, {", ".join([*described, *stocked])}, {own("price")} AS price,
            {own("backorder")} AS backorder, bool_and(is_unpriced) AS is_unpriced,
            bool_or(gift_card) AS gift_card,
            list({{variant: variant, sku: nullif(sku, variant), {", ".join(f"{one}: {one}" for one in SALE_FIELDS)}}}
                ORDER BY line) FILTER (variant IS NOT NULL) AS variant_rows,
            list_sort(list_filter(list_distinct(list(own_id) || list(sku) || list(slug)),
                lambda id: id != product_id)) AS skus,
            list_sort(list_distinct(list(variant_name))) AS variants
        FROM products GROUP BY product_id, catalogue ORDER BY product_id, catalogue"""
    for batch in spool.batches(sql, 5000):
        for row in batch.to_pylist():
            yield row["product_id"], _entry(row, sources[row["source"]], kept)


def _entry(row: dict[str, Any], source: StagedSource, kept: Sequence[str]) -> dict[str, Any]:
    """Turn one aggregated row into a catalogue entry that holds only the fields that the source has.

    An empty descriptive cell clears the stored value, but an empty stock cell leaves it as it was.
    """
    layout, fields = source.layout, set(source.mapping)
    is_sparse = bool(layout and layout.sparse)
    entry = {name: row[name] for name in (*DESCRIBED, "gift_card", *kept) if name in fields}
    entry = {name: value for name, value in entry.items() if value is not None or not is_sparse}
    entry |= {name: row[name] for name in SALE_FIELDS if row[name] is not None}
    if row["is_unpriced"] and not is_sparse:
        entry.setdefault("price", None)
    if fields & {"sku", "parent_id", "slug"}:
        entry["skus"] = row["skus"]
    if "parent_id" in fields:
        entry["variants"] = row["variants"]
    if "parent_id" in fields or row["variant_rows"]:
        entry[OFFERS] = _offers(row["variant_rows"] or ())
    if "name" not in fields and "skus" in entry:
        entry[PARTIAL] = True
    elif layout and layout.match and "parent_id" in layout.fields:
        entry[PLATFORM] = True
    return entry


def _offers(rows: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Merge variant rows into a map from each variant's id to its non-empty fields.

    A variant with a row for each warehouse is in stock if any warehouse has it.
    """
    offers: dict[str, dict[str, Any]] = {}
    for row in rows:
        offer = offers.setdefault(row.pop("variant"), {})
        for name, value in row.items():
            if value is not None:
                offer[name] = value or offer.get(name, value) if name in ("available", "stock") else value
    return offers
