"""Google Merchant Center feeds, as XML or as a table, and Google Analytics 4's BigQuery export."""

from cartgraph.loaders.layouts.layout import Layout

MERCHANT_FEED = Layout(
    "Google Merchant feed",
    "products",
    marks=("id", "title", "availability", "link|image_link"),
    fields={
        "product_id": "`id`",
        "parent_id": "`item_group_id`",
        "name": "`title`",
        "category": "coalesce(`product_type`, `google_product_category`, `category`)",
        "brand": "`brand`",
        "price": "`price`",
        "sale_price": """if(in_force(split_part(`sale_price_effective_date`, '/', 1),
            split_part(`sale_price_effective_date`, '/', 2)), `sale_price`, NULL)""",
        "available": "`availability`",
        "url": "`link`",
        "image": "`image_link`",
    },
)


def _set(value: str) -> str:
    return f"nullif(nullif(trim({value}), '(not set)'), '')"


_LEVELS = ["item_category", *(f"item_category{level}" for level in range(2, 6))]
_ITEM = ", ".join(
    f'"{name}": "VARCHAR"' for name in ["item_id", "item_name", "item_brand", "price", "quantity", *_LEVELS]
)
_PARAMETER = '[{"key": "VARCHAR", "value": {"int_value": "VARCHAR"}}]'

GA4 = Layout(
    "GA4 BigQuery export",
    "events",
    marks=("event_name", "event_timestamp", "user_pseudo_id", "items"),
    fields={
        "customer_id": f"coalesce({_set('`user_id`')}, `user_pseudo_id`)",
        # Tags often send one id with a view and another with the purchase, while the name is the same.
        "product_id": f"coalesce({_set('item.item_name')}, {_set('item.item_id')})",
        "sku": _set("item.item_id"),
        "event": "`event_name`",
        "time": "`event_timestamp`",
        "session_id": f"""list_filter(from_json(coalesce(try_cast(`event_params` AS JSON), '[]'), '{_PARAMETER}'),
            lambda parameter: parameter.key = 'ga_session_id')[1].value.int_value""",
        "order_id": f"if(`event_name` IN ('purchase', 'refund'), {_set('`ecommerce.transaction_id`')}, NULL)",
        "price": "item.price",
        "quantity": "item.quantity",
        "name": _set("item.item_name"),
        "brand": _set("item.item_brand"),
        "category": f"""nullif(regexp_replace(concat_ws(' > ', {", ".join(_set(f"item.{level}") for level in _LEVELS)}),
            '(\\S)/', '\\1 > ', 'g'), '')""",
        "skip": f"""CASE WHEN `event_name` NOT IN ('view_item', 'add_to_cart', 'purchase', 'refund')
            THEN 'not a view, cart, purchase or refund'
            WHEN item IS NULL AND len(listed) > 0 THEN 'a list of items, none of them chosen'
            WHEN coalesce({_set("item.item_name")}, {_set("item.item_id")}) IS NULL THEN 'names no item' END""",
    },
    # A view or a cart may carry every item on its page. The real one has a quantity.
    rows=f"""(
        SELECT *, unnest(if(len(chosen) > 0, chosen, [NULL])) AS item FROM (
            SELECT *, from_json(try_cast(`items` AS JSON), '[{{{_ITEM}}}]') AS listed,
                CASE WHEN `event_name` IN ('view_item', 'add_to_cart') AND len(listed) > 1
                THEN list_filter(listed, lambda one: one.quantity IS NOT NULL)
                WHEN `event_name` IN ('view_item', 'add_to_cart', 'purchase', 'refund') THEN listed END AS chosen
            FROM raw))""",
)
