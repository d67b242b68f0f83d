"""Catalogue files, into the spool's `products`, and their variants rolled up into one entry a product."""

from collections.abc import Iterator, Sequence
from typing import Any

from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, totals, unreadable

DESCRIBED = ("name", "category", "brand", "tags", "url", "image")
# A shop platform's ids are its own, and its order lines often carry only a name.
PLATFORM = "platform"


def spool_products(values: ValueParser) -> None:
    layout, id = values.source.layout, values.id("product_id")
    values.keep(
        "products",
        {
            "product_id": f"coalesce({values.id('parent_id')}, {id})",
            "own_id": id,
            "variant": "parent_id IS NOT NULL",
            "sku": values.id("sku"),
            "variant_name": "if(parent_id IS NULL, NULL, coalesce(variant_name, name))",
            "name": "label(name)",
            "category": "nullif(categories(category), [])",
            "brand": "label(brand)",
            "tags": "nullif(items(tags, '[,;|]'), [])",
            "url": "url",
            "image": "image",
            "price": values.number("price"),
            "sale_price": values.number("sale_price"),
            "available": "truth(stated(available))",
            "published": "truth(published)",
            "gift_card": "truth(gift_card)",
            "time": values.time("time"),
            # The parts of a sparse export are one catalogue, in which the latest word on each property stands.
            "catalogue": "-1" if layout and layout.sparse else str(values.source.number),
        },
        [
            Check("own_id IS NULL", "no product id"),
            totals("own_id"),
            overlong("product_id", "own_id", "brand", "longest(category)", "longest(tags)"),
            *map(unreadable, ("price", "sale_price", "available")),
            Check("price < 0", "a negative price", "typed_price"),
        ],
    )


def entries(spool: Spool, sources: Sequence[StagedSource]) -> Iterator[tuple[str, dict[str, Any]]]:
    """What each catalogue says of each product, earlier catalogues first. A field that it lacks is left out."""

    def own(value: str) -> str:
        return f"arg_max({value}, (time, line)) FILTER (NOT variant)"

    def on_sale(value: str) -> str:
        return f"{value} FILTER (variant AND published IS NOT false)"

    price = "coalesce(nullif(sale_price, 0), price)"
    described = (f"coalesce({own(field)}, arg_min({field}, line)) AS {field}" for field in DESCRIBED)
    sql = f"""
        SELECT product_id, min(source) AS source, {", ".join(described)},
            coalesce({on_sale(f"min({price})")}, {own(price)}, min({price})) AS price,
            coalesce({on_sale("bool_or(available)")}, {own("available")}) AS available,
            coalesce({own("published")}, true) AND coalesce(bool_or(coalesce(published, true)) FILTER (variant), true)
                AS published,
            bool_or(gift_card) AS gift_card,
            list_sort(list_filter(list_distinct(list(own_id) || list(sku)), lambda id: id != product_id)) AS skus,
            list_sort(list_distinct(list(variant_name))) AS variants
        FROM products GROUP BY product_id, catalogue ORDER BY product_id, catalogue"""
    stated = [_stated(source) for source in sources]
    for batch in spool.batches(sql, 5000):
        for row in batch.to_pylist():
            layout = sources[row["source"]].layout
            sparse = bool(layout and layout.sparse)
            entry = {field: row[field] for field in stated[row["source"]] if not sparse or row[field] is not None}
            yield row["product_id"], entry | ({PLATFORM: True} if layout and "parent_id" in layout.fields else {})


def _stated(source: StagedSource) -> list[str]:
    origins = {"price": {"price", "sale_price"}, "skus": {"sku", "parent_id"}, "variants": {"parent_id"}}
    fields = (*DESCRIBED, "available", "published", "gift_card", *origins)
    return [field for field in fields if origins.get(field, {field}) & set(source.mapping)]
