"""Event logs and order lines, into the spool's `events`."""

from collections.abc import Iterator
from typing import Any

from cartgraph.core.ids import GUEST_PREFIX
from cartgraph.core.runtime.progress import log
from cartgraph.core.vocabulary import CART, PURCHASE, UNDATED, UNKNOWN_PRICE
from cartgraph.loaders.layouts.layout import find, squash
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.values import Check, ValueParser, overlong, unreadable
from cartgraph.loaders.products.product import Mention
from cartgraph.loaders.tables.event_rows import define_events, event_rows, ordered_events
from cartgraph.loaders.tables.event_types import CART_REMOVAL, PASSED_OVER, REFUND, kind_of_row
from cartgraph.loaders.tables.order_status import CANCELLED, PAID, status_of_row

__all__ = ["event_rows", "mentions", "ordered_events", "spool_events"]


def spool_events(values: ValueParser, keep_typed_ids: bool = False) -> None:
    first = {
        "who": values.id("customer_id", "true"),
        "visit": values.id("session_id", "true"),
        "receipt": values.id("order_id", "true"),
        "title": "NULL::VARCHAR" if _names_people(values) else "name",
        "units": values.number("quantity"),
        "called": kind_of_row(values),
    }
    values.keep(
        "lines",
        {
            "customer_id": f"coalesce(who, '{GUEST_PREFIX}' || coalesce(visit, receipt))",
            "guest": "who IS NULL",
            "product_id": f"coalesce({values.id('product_id')}, sku, title)",
            "kind": "meant",
            "time": values.time("time"),
            "session": "coalesce(receipt, visit, '')",
            "order_id": "coalesce(receipt, '')",
            "status": f"""CASE WHEN meant != {PURCHASE} THEN {PAID} WHEN stated(cancelled_at) IS NOT NULL
                THEN {CANCELLED} ELSE {status_of_row(values)} END::TINYINT""",
            "quantity": "units",
            "price": values.number("price"),
            "cancelled_at": values.time("cancelled_at"),
            "name": "label(title)",
            "brand": "label(brand)",
            "category": "category",
            "sku": "sku",
            "origin": "''",
        }
        | ({"as_typed": "customer_id"} if keep_typed_ids else {}),
        [
            Check(f"kind = {PASSED_OVER}", "not a view, cart, purchase or refund", "typed_event", fault=False),
            Check("product_id IS NULL", "no product"),
            Check("customer_id IS NULL", "no customer, session or order"),
            Check("kind IS NULL", "no event name", "typed_event"),
            overlong("customer_id", "product_id", "session", "brand", "category"),
            *map(unreadable, ("time", "quantity", "price", "cancelled_at")),
            Check("quantity = 0", "a quantity of 0", fault=False),
            Check(f"kind = {CART_REMOVAL}", "a removal from the cart", fault=False),
        ],
        [
            first,
            {
                "meant": f"""CASE WHEN units < 0 AND called = {PURCHASE} THEN {REFUND}
                    WHEN units < 0 AND called = {CART} THEN {CART_REMOVAL} ELSE called END::TINYINT"""
            },
        ],
    )
    # A refund that gives no quantity is of the whole purchase, which 0 stands for.
    values.spool.run(f"""
        CREATE OR REPLACE VIEW given AS SELECT * REPLACE (
            coalesce(time, {UNDATED}) AS time, coalesce(abs(quantity), if(kind = {REFUND}, 0, 1)) AS quantity,
            coalesce(if(price < 0 AND kind != {REFUND}, NULL, abs(price)), {UNKNOWN_PRICE}) AS price) FROM lines""")
    define_events(values.spool)


def mentions(spool: Spool) -> Iterator[Mention]:
    """Each product of the events, with the commonest name, brand and category and the median price that they give."""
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
    """Whether a column called just "name" follows the customer, not the product. People's names are never stored."""
    if [squash(column) for column in values.source.mapping.get("name", ())] != ["name"] or "name" in values.options.map:
        return False
    ((per_customer, per_product),) = values.spool.rows("""
        SELECT count(DISTINCT (customer_id, name)) / count(DISTINCT customer_id),
            count(DISTINCT (product_id, name)) / count(DISTINCT product_id)
        FROM fields WHERE name IS NOT NULL AND customer_id IS NOT NULL AND product_id IS NOT NULL""")
    personal = find("phone|telephone|address|street|zip|postcode|email", values.source.columns)
    if people := per_customer < per_product or (per_customer == per_product and bool(personal)):
        log.warning(
            "In %s, name seems to be the customer's and is left out; --map name=name keeps it.", values.source.name
        )
        del values.source.mapping["name"]
    return people
