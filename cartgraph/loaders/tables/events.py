"""Parses event logs and order lines into the spool's `lines`, and sums up what they say of their products."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from cartgraph.core.ids import GUEST_PREFIX
from cartgraph.core.vocabulary import CART, DAY, PURCHASE, UNDATED, UNKNOWN_PRICE
from cartgraph.loaders.columns.fields import ORDER_FIELDS, PERSON_FIELDS
from cartgraph.loaders.columns.names import find_column, normalize
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, unreadable
from cartgraph.loaders.products.product import MAX_NAME_CHARACTERS, Mention
from cartgraph.loaders.tables.event_rows import define_events
from cartgraph.loaders.tables.event_types import CART_REMOVAL, PASSED_OVER, REFUND, kind_of_row
from cartgraph.loaders.tables.order_refunds import WHOLE_ORDER
from cartgraph.loaders.tables.order_status import CANCELLED, PAID, status_of_row
from cartgraph.loaders.tables.placeholders import placeholder_ids

NO_PERSON = "no customer, session or order"


def spool_events(values: ValueParser, keep_typed_ids: bool = False) -> None:
    """Parse a source's events into the spool.

    With `keep_typed_ids`, the column `as_typed` has each customer's id before hashing.
    """
    _continue_orders(values)
    nobody = {field: placeholder_ids(values, field) for field in (*PERSON_FIELDS, "session_id", "order_id")}
    people = {f"own_{field}": values.id(field, "true", nobody=nobody[field]) for field in PERSON_FIELDS}
    named_kind, tomorrow = kind_of_row(values), int(time.time() * 1000) + DAY
    parsed = people | {
        "own_session": values.id("session_id", "true", of_person="false", nobody=nobody["session_id"]),
        "own_order": values.id("order_id", "true", of_person="false", nobody=nobody["order_id"]),
        "product_name": "NULL::VARCHAR" if _names_people(values) else f"left(name, {MAX_NAME_CHARACTERS})",
        "units": values.number("quantity"),
        "units_refunded": f"abs({values.number('refunded_quantity')})",
        "named_kind": named_kind,
        "cancellation": values.time("cancelled_at"),
    }
    derived = {
        "person": f"coalesce({', '.join(people)})",
        # A negative quantity takes back what the event would otherwise do.
        "signed_kind": f"""CASE WHEN units < 0 AND named_kind = {PURCHASE} THEN {REFUND}
            WHEN units < 0 AND named_kind = {CART} THEN {CART_REMOVAL} ELSE named_kind END::TINYINT""",
        # Databases write "never" as the first day of 1970, or an earlier one.
        "is_cancelled": f"cancellation > {DAY} OR units_refunded >= coalesce(nullif(units, 0), 1)",
    }
    as_typed = " ".join(f"WHEN own_{field} IS NOT NULL THEN {field}" for field in PERSON_FIELDS)
    values.keep(
        "lines",
        {
            "customer_id": f"coalesce(person, '{GUEST_PREFIX}' || coalesce(own_session, own_order))",
            "guest": "person IS NULL",
            "product_id": f"coalesce({values.id('product_id')}, {values.id('sku')}, product_name)",
            "kind": "signed_kind",
            "time": values.time("time"),
            "session": "coalesce(own_order, own_session, '')",
            "order_id": "coalesce(own_order, '')",
            "status": f"""CASE WHEN signed_kind != {PURCHASE} THEN {PAID} WHEN is_cancelled THEN {CANCELLED}
                ELSE {status_of_row(values, named_kind)} END::TINYINT""",
            "quantity": "units",
            "refunded": "if(units_refunded < units, units_refunded, 0)",
            "price": values.number("price"),
            "cancelled_at": f"if(cancellation BETWEEN {DAY} AND {tomorrow}, cancellation, NULL)",
            "name": "label(product_name)",
            "brand": "label(stated(brand))",
            "category": "stated(category)",
            "sku": "stated(sku)",
            "origin": "''",
        }
        | ({"as_typed": f"CASE {as_typed} END"} if keep_typed_ids else {}),
        [
            Check(f"kind = {PASSED_OVER}", "not a view, cart, purchase or refund", "typed_event", fault=False),
            Check(f"time > {tomorrow}", "a time more than a day ahead", "typed_time", fault=False),
            unreadable("time"),
            Check(f"product_id IS NULL AND kind = {REFUND} AND order_id != ''", WHOLE_ORDER, fault=False),
            Check(f"product_id IS NULL AND kind < {PURCHASE} AND {values.has('event')}", "no product", fault=False),
            Check("product_id IS NULL", "no product"),
            Check("customer_id IS NULL AND typed_customer_id IS NOT NULL", NO_PERSON, fault=False),
            Check("customer_id IS NULL", NO_PERSON),
            Check("kind IS NULL", "no event name", "typed_event"),
            overlong("customer_id", "product_id", "session", "brand", "category"),
            unreadable("cancelled_at", "typed_cancellation"),
            Check(f"quantity = 0 AND status != {CANCELLED}", "a quantity of 0", fault=False),
        ],
        [parsed, derived],
        optional=("quantity", "price"),
    )
    # A refund or a cart removal that gives no quantity is of the whole line, which 0 stands for.
    values.spool.run(f"""
        CREATE OR REPLACE VIEW given AS SELECT * REPLACE (
            coalesce(time, {UNDATED}) AS time,
            coalesce(nullif(abs(quantity), 0), if(kind >= {REFUND}, 0, 1)) AS quantity,
            coalesce(if(price < 0 AND kind != {REFUND}, NULL, abs(price)), {UNKNOWN_PRICE}) AS price) FROM lines""")
    define_events(values.spool)


def _continue_orders(values: ValueParser) -> None:
    """Fill an order's further lines from its first, since many exports give its customer and time only once."""
    layout = values.source.layout
    shared = [field for field in ORDER_FIELDS if values.has(field)]
    if not values.has("order_id") or not shared or (layout and layout.match):
        return
    continues = " AND ".join(["stated(order_id) IS NOT NULL", *(f"{field} IS NULL" for field in shared)])
    if values.spool.rows(f"FROM fields WHERE {continues} LIMIT 1"):
        first = "arg_min({0}, line) OVER (PARTITION BY order_id)"
        values.replace_fields({field: f"if({continues}, {first.format(field)}, {field})" for field in shared})


def prefer_listed_ids(spool: Spool, find_by_id: Callable[[str], str | None]) -> None:
    """Give a line its SKU as its product id, where the catalogue lists the SKU and not the id.

    Lines that share a name, or an id that the catalogue lacks, then each find their own product.
    """
    pairs = spool.rows("SELECT DISTINCT product_id, sku FROM lines WHERE sku != product_id")
    if better := [(id, sku) for id, sku in pairs if find_by_id(sku) and not find_by_id(id)]:
        spool.db.from_arrow(pa.table(list(zip(*better, strict=True)), ["unlisted", "listed"])).create("listed_skus")
        spool.run("""UPDATE all_lines SET product_id = listed FROM listed_skus
            WHERE product_id = unlisted AND sku = listed; DROP TABLE listed_skus""")


def mentions(spool: Spool) -> Iterator[Mention]:
    """Yield each product of the events, with its commonest name, brand and category and its median price."""
    votes = {
        field: f"SELECT product_id, count(*) AS n, {field} AS value FROM lines WHERE {field} IS NOT NULL "
        f"GROUP BY source, product_id, {field}"
        for field in ("name", "brand", "category")
    }
    # `median` and `list` keep their inputs in memory, where sorting can spill to disk. So the middle prices are found
    # by a running count, and each vote is a statement of its own, with the whole allowance of memory.
    votes["price"] = """
        SELECT product_id, any_value(total)::BIGINT AS n, avg(price) AS value FROM (
            SELECT *, sum(n) OVER (PARTITION BY source, product_id) AS total,
                sum(n) OVER (PARTITION BY source, product_id ORDER BY price) AS so_far
            FROM (SELECT source, product_id, price, count(*) AS n FROM lines WHERE price > 0 GROUP BY ALL))
        WHERE total / 2 BETWEEN so_far - n AND so_far GROUP BY source, product_id"""
    for field, vote in votes.items():
        spool.run(f"""CREATE OR REPLACE TABLE voted_{field} AS
            SELECT product_id, max({{n: n, value: value}}) AS {field} FROM ({vote}) GROUP BY ALL""")
    spool.run("CREATE OR REPLACE TABLE sold_as AS SELECT product_id, sku, count(*) AS n FROM lines GROUP BY ALL")
    sql = f"""
        SELECT * REPLACE (
            if(category IS NULL, NULL, {{n: category.n, value: categories(category.value)}}) AS category)
        FROM (SELECT product_id, sum(n)::BIGINT AS events FROM sold_as GROUP BY ALL)
        LEFT JOIN (SELECT product_id, list(sku) AS skus FROM sold_as WHERE sku != product_id GROUP BY ALL)
            USING (product_id)
        {" ".join(f"LEFT JOIN voted_{field} USING (product_id)" for field in votes)} ORDER BY product_id"""
    for batch in spool.batches(sql, 10_000):
        for row in batch.to_pylist():
            id, events, skus = row.pop("product_id"), row.pop("events"), row.pop("skus")
            hints: dict[str, list[Any]] = {field: [won["n"], won["value"]] for field, won in row.items() if won}
            yield Mention(id, hints, sorted(skus or ()), events)


def _names_people(values: ValueParser) -> bool:
    """Return whether a column called just "name" holds the customer's name rather than the product's.

    If so, it is also removed from the source's mapping, with a note.
    """
    if [normalize(column) for column in values.source.mapping.get("name", ())] != [
        "name"
    ] or "name" in values.options.map:
        return False
    ((per_customer, per_product),) = values.spool.rows("""
        SELECT count(DISTINCT (customer_id, name)) / count(DISTINCT customer_id),
            count(DISTINCT (product_id, name)) / count(DISTINCT product_id)
        FROM fields WHERE name IS NOT NULL AND customer_id IS NOT NULL AND product_id IS NOT NULL""")
    personal = find_column("phone|telephone|address|street|zip|postcode|email", values.source.columns)
    if people := per_customer < per_product or (per_customer == per_product and bool(personal)):
        values.source.notes.append("The column name seems to be the customer's; --map name=name keeps it.")
        del values.source.mapping["name"]
    return people
