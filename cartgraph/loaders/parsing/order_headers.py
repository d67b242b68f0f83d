"""Joins order lines to a file of order headers, which holds each order's customer, time and status."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cartgraph.loaders.columns.fields import COMBINED_FIELDS, ORDER_FIELDS
from cartgraph.loaders.columns.mapping import SEPARATOR
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import MappedSource, StagedSource, define_fields


def is_order_headers(source: MappedSource) -> bool:
    """Return whether a source's rows are orders: it names no product, and has an order id or an id of its own."""
    mapping = source.mapping
    return not source.names_products and ("order_id" in mapping.sources or bool(mapping.raw.find("id|entity_id")))


def stage_order_headers(source: MappedSource) -> StagedSource:
    """Add the source's orders to the spool's table `order_headers`."""
    mapping = source.mapping
    if "order_id" not in mapping.sources and (own_id := mapping.raw.find("id|entity_id")):
        mapping.use("order_id", own_id)
    for name in set(mapping.sources) - {"order_id", *ORDER_FIELDS}:
        del mapping.sources[name]
    mapping.rivals = {name: columns for name, columns in mapping.rivals.items() if name in ORDER_FIELDS}
    mapping.absent |= {"quantity", "refunded_quantity"}
    staged = define_fields(source, is_headers=True)
    columns = ", ".join(["order_id", *ORDER_FIELDS])
    mapping.raw.spool.append("order_headers", f"SELECT {source.number} AS source, line, {columns} FROM fields")
    return staged


def stage_order_lines(spool: Spool, source: MappedSource, headers: Sequence[StagedSource]) -> StagedSource:
    """Define the view `fields` as the source's order lines joined to their headers, and return how it was read.

    A header supplies its order's customer, time and status where a line lacks them. Of several, the last one counts.
    """
    given = {
        name: [f"{column} of {Path(header.name).name}" for column in columns]
        for header in headers
        for name, columns in header.mapping.items()
        if name in ORDER_FIELDS
    }
    staged = define_fields(source, from_headers=given)
    latest = ", ".join(f"arg_max({name}, (source, line)) AS {name}" for name in ORDER_FIELDS)
    completed = [
        f"nullif(concat_ws('{SEPARATOR}', lines.{name}, header.{name}), '') AS {name}"
        if name in COMBINED_FIELDS
        else f"coalesce(lines.{name}, header.{name}) AS {name}"
        for name in ORDER_FIELDS
    ]
    # Without its header, a line would be stored as a guest's or with no time.
    needs_header = bool({"customer_id", "time"} & (set(given) - set(staged.mapping)))
    completed.append(f"coalesce(skip, if({needs_header} AND header.order_id IS NULL, 'no order header', NULL)) AS skip")
    spool.run(f"""
        CREATE TABLE joined AS SELECT lines.* REPLACE ({", ".join(completed)}) FROM fields lines
        LEFT JOIN (SELECT order_id, {latest} FROM order_headers GROUP BY ALL) header
            ON header.order_id = lines.order_id;
        DROP TABLE IF EXISTS laid_out; ALTER TABLE joined RENAME TO laid_out;
        CREATE OR REPLACE VIEW fields AS FROM laid_out""")
    mapping = {name: [*staged.mapping.get(name, ()), *given.get(name, ())] for name in staged.mapping | given}
    return replace(staged, mapping=mapping)
