"""The public logs that recommenders are measured on: RetailRocket, REES46 and Online Retail."""

from cartgraph.loaders.layouts.layout import Layout

RETAILROCKET_EVENTS = Layout(
    "RetailRocket events",
    "events",
    marks=("timestamp", "visitorid", "event", "itemid", "transactionid"),
    fields={
        "customer_id": "`visitorid`",
        "product_id": "`itemid`",
        "event": "`event`",
        "time": "`timestamp`",
        "order_id": "`transactionid`",
    },
)

_PROPERTIES = {"categoryid": "category", "available": "available", "name": "name", "brand": "brand", "price": "price"}

RETAILROCKET_PROPERTIES = Layout(
    "RetailRocket properties",
    "products",
    marks=("timestamp", "itemid", "property", "value"),
    fields={
        "product_id": "`itemid`",
        "time": "`timestamp`",
        **{field: f"if(`property` = '{name}', `value`, NULL)" for name, field in _PROPERTIES.items()},
        "skip": f"if(`property` IN {list(_PROPERTIES)}, NULL, 'a property that only load triples keeps')",
    },
    sparse=True,
)

RETAILROCKET_FACTS = Layout(
    "RetailRocket properties",
    "triples",
    marks=RETAILROCKET_PROPERTIES.marks,
    fields={
        "subject": "`itemid`",
        "subject_type": "'product'",
        "predicate": "if(`property` = 'categoryid', 'category', 'property_' || `property`)",
        "object": "`value`",
        "skip": """CASE WHEN `property` = 'available' THEN 'a property that only load products keeps'
            WHEN row_number() OVER (PARTITION BY `itemid`, `property` ORDER BY moment(`timestamp`, true) DESC) > 1
            THEN 'replaced by a later value' END""",
    },
)

CATEGORY_TREE = Layout(
    "category tree",
    "triples",
    marks=("categoryid", "parentid"),
    fields={
        "subject": "`categoryid`",
        "predicate": "'subcategory_of'",
        "object": "`parentid`",
        "skip": "if(`parentid` IS NULL, 'a top category, with no parent', NULL)",
    },
)

REES46 = Layout(
    "REES46",
    "events",
    marks=("event_time", "event_type", "product_id", "category_code", "user_id"),
    fields={
        "customer_id": "`user_id`",
        "product_id": "`product_id`",
        "event": "`event_type`",
        "time": "`event_time`",
        "session_id": "`user_session`",
        "price": "`price`",
        "brand": "`brand`",
        "category": "coalesce(replace(`category_code`, '.', ' > '), `category_id`)",
    },
)

_INVOICE, _CUSTOMER, _PRICE = "InvoiceNo|Invoice", "CustomerID", "UnitPrice|Price"

ONLINE_RETAIL = Layout(
    "Online Retail invoice lines",
    "events",
    marks=(_INVOICE, "StockCode", "Quantity", "InvoiceDate", _PRICE, _CUSTOMER),
    fields={
        "customer_id": f"`{_CUSTOMER}`",
        "product_id": "`StockCode`",
        "event": f"if(`{_INVOICE}` ILIKE 'C%', 'refund', 'purchase')",
        "time": "`InvoiceDate`",
        "order_id": f"`{_INVOICE}`",
        "price": f"`{_PRICE}`",
        "quantity": "`Quantity`",
        "name": "`Description`",
        "skip": f"""if(`{_CUSTOMER}` IS NULL AND number(`{_PRICE}`, '.') <= 0,
            'a stock or book adjustment, with no customer and no price', NULL)""",
    },
)
