"""Matches refunds to purchases by their order id, where a refund leaves out its products or its customer."""

from collections.abc import Sequence

from cartgraph.core.vocabulary import PURCHASE, UNDATED
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.tables.event_types import REFUND

WHOLE_ORDER = "a refund that names no product, of an order that is not known"


def match_order_refunds(spool: Spool, sources: Sequence[StagedSource]) -> None:
    """Give each such refund the customer and the products of the order's purchases in this load.

    A refund with no product is of the whole order. In analytics, which has visitor ids, a refund is sent from the
    shop's own system, so its visitor need not be the buyer. Those that match nothing are left in the table
    `order_refunds`: with a product they are also ordinary refunds, and without one they are listed as skipped.
    """
    analytics = [source.number for source in sources if _has_visitors(source)]
    spool.run(f"""
        CREATE TABLE refunds AS SELECT rowid AS row, * FROM all_lines
        WHERE kind = {REFUND} AND order_id != '' AND (verdict.reason = '{WHOLE_ORDER}'
            OR (verdict IS NULL AND (guest OR list_contains({analytics}::INT[], source))))""")
    if spool.rows("FROM refunds LIMIT 1"):
        spool.run(f"""
            CREATE TABLE matched AS
            SELECT DISTINCT ON (refund.row, purchase.customer_id, purchase.product_id) refund.* REPLACE (
                purchase.customer_id AS customer_id, purchase.guest AS guest, purchase.product_id AS product_id,
                if(refund.product_id IS NULL, NULL, refund.quantity) AS quantity, NULL AS verdict)
            FROM refunds refund
            JOIN lines purchase ON purchase.order_id = refund.order_id AND purchase.kind = {PURCHASE}
            WHERE refund.product_id IS NULL OR refund.product_id = purchase.product_id OR refund.sku = purchase.sku
            QUALIFY count(DISTINCT purchase.customer_id) OVER (PARTITION BY refund.row) = 1
                OR purchase.customer_id = refund.customer_id;
            DELETE FROM skipped
            WHERE reason = '{WHOLE_ORDER}' AND (source, line) IN (SELECT (source, line) FROM matched);
            DELETE FROM refunds WHERE row IN (SELECT row FROM matched);
            DELETE FROM all_lines WHERE rowid IN (SELECT row FROM matched);
            INSERT INTO all_lines SELECT * EXCLUDE row FROM matched""")
    spool.run(f"""
        CREATE TABLE order_refunds AS
        SELECT source, line, order_id, product_id, if(guest, NULL, customer_id) AS customer_id,
            if(product_id IS NULL, 0, coalesce(abs(quantity), 0)) AS quantity, coalesce(time, {UNDATED}) AS time
        FROM refunds""")


def _has_visitors(source: StagedSource) -> bool:
    return "visitor_id" in source.mapping or bool(source.layout and "visitor_id" in source.layout.fields)
