"""Matches refunds to purchases by their order id, where a refund leaves out its products or its customer."""

from collections.abc import Sequence

from cartgraph.core.vocabulary import PURCHASE
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.tables.event_types import REFUND
from cartgraph.loaders.tables.order_status import CANCELLED

WHOLE_ORDER = "a refund that names no product, of an order that is not known"


def match_order_refunds(spool: Spool, sources: Sequence[StagedSource]) -> None:
    """Fill in a refund's missing customer or products from the purchases of the same order in this load.

    A refund with no product is of the whole order. In analytics, which has visitor ids, a refund is sent from the
    shop's own system, so its visitor is replaced by the order's buyer. A refund whose order is not in this load stays
    in the table `refunds`, to be matched against the graph. If that fails too, one that names a product is stored as
    it was given, and one that names none is skipped.
    """
    analytics = [source.number for source in sources if _has_visitors(source)]
    spool.run(f"""
        CREATE TABLE refunds AS SELECT rowid AS row, * FROM all_lines
        WHERE kind = {REFUND} AND order_id != '' AND (verdict.reason = '{WHOLE_ORDER}'
            OR (verdict IS NULL AND (guest OR list_contains({analytics}::INT[], source))))""")
    if unmatched_orders(spool):
        attach_refunds(spool, f"(FROM lines WHERE kind = {PURCHASE})")


def unmatched_orders(spool: Spool) -> list[str]:
    """Return the ids of the orders whose refunds have found no purchase yet."""
    return [id for (id,) in spool.rows("SELECT DISTINCT order_id FROM refunds")]


def attach_refunds(spool: Spool, purchases: str) -> None:
    """Match the still unmatched refunds to purchases by order id, and give them those purchases' customer and products.

    `purchases` names a spool table with `order_id`, `customer_id`, `guest`, `product_id` and `sku`. A matched refund
    gets the status CANCELLED, so that it undoes a purchase in its own order only.
    """
    spool.run(f"""
        CREATE OR REPLACE TABLE matched AS
        SELECT DISTINCT ON (refund.row, purchase.customer_id, purchase.product_id) refund.* REPLACE (
            purchase.customer_id AS customer_id, purchase.guest AS guest, purchase.product_id AS product_id,
            if(refund.product_id IS NULL, NULL, refund.quantity) AS quantity, {CANCELLED} AS status, NULL AS verdict)
        FROM refunds refund JOIN {purchases} purchase ON purchase.order_id = refund.order_id
        WHERE refund.product_id IS NULL OR refund.product_id = purchase.product_id OR refund.sku = purchase.sku
        QUALIFY count(DISTINCT purchase.customer_id) OVER (PARTITION BY refund.row) = 1
            OR purchase.customer_id = refund.customer_id;
        DELETE FROM skipped WHERE reason = '{WHOLE_ORDER}' AND (source, line) IN (SELECT (source, line) FROM matched);
        DELETE FROM refunds WHERE row IN (SELECT row FROM matched);
        DELETE FROM all_lines WHERE rowid IN (SELECT row FROM matched);
        INSERT INTO all_lines SELECT * EXCLUDE row FROM matched""")


def _has_visitors(source: StagedSource) -> bool:
    """Return whether the source has visitor ids, as an analytics export does."""
    return "visitor_id" in source.mapping or bool(source.layout and "visitor_id" in source.layout.fields)
