"""What a dry run shows: a few rows as they would be stored."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from cartgraph.core.times import to_datetime
from cartgraph.core.vocabulary import UNDATED, UNKNOWN_PRICE
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.products.product import Product
from cartgraph.loaders.report import LoadReport
from cartgraph.loaders.tables import events
from cartgraph.loaders.tables import products as catalogues
from cartgraph.loaders.tables.event_types import KINDS

ROWS = 5
SHOWN = {
    "customers": "* EXCLUDE (source, line)",
    "triples": "subject_label, subject, type, object_label, object",
    "aliases": 'old AS "alias", new AS id, sort AS kind',
    "rules": """verb AS "action", about AS kind, subject AS target, partner AS "with", force AS weight,
        epoch_ms(begins) AS "start", epoch_ms(ends) AS "end", shown_in AS placement""",
}


def preview(spool: Spool, sources: Sequence[StagedSource], report: LoadReport) -> LoadReport:
    """Return a dry run's report with sample rows, fees and notes added.

    The graph is not read, so products are judged by these files alone.
    """
    products: list[Product] = []
    if report.kind == "events":
        products = [Product(mention.id).with_mention(mention) for mention in events.mentions(spool)]
        sample = _events(spool)
    elif report.kind == "products":
        products = [Product(id).with_entry(entry) for id, entry in catalogues.entries(spool, sources)]
        sample = [_product(product, spool) for product in islice(products, ROWS)]
    else:
        sql = f"SELECT {SHOWN[report.kind]} FROM {report.kind} ORDER BY source, line LIMIT {ROWS}"
        sample = spool.table(sql).to_pylist()
    fees = {product.id: product.get("name") or product.id for product in products if product.is_fee(spool.settings)}
    notes = [
        f"First skipped for {reason}: {sources[source].name}, line {line}."
        for reason, (source, line) in spool.rows(
            "SELECT reason, min([source, line]) FROM skipped WHERE fault GROUP BY ALL ORDER BY 2"
        )
    ]
    return replace(report, dry_run=True, sample=sample, fees=fees, notes=notes)


def _events(spool: Spool) -> list[dict[str, Any]]:
    """Return the first few parsed events, as they would be stored."""
    rows = spool.table(f"""
        SELECT customer_id, product_id, {list(KINDS)}[kind + 1] AS event, nullif(time, {UNDATED}) AS time,
            session AS session_id, quantity, nullif(price, {UNKNOWN_PRICE}) AS price
        FROM given ORDER BY source, line LIMIT {ROWS}""").to_pylist()
    return [row | {"time": None if row["time"] is None else to_datetime(row["time"])} for row in rows]


def _product(product: Product, spool: Spool) -> dict[str, Any]:
    """Return a product's main fields, as they would be stored."""
    described = {name: product.get(name) for name in ("name", "category", "brand", "tags", "price")}
    described["tags"] = product.links(spool.settings)["TAGGED"] or None
    return {"product_id": product.id, **described, "available": product.properties(spool.settings)["available"]}
