"""Shopify's order and product exports."""

from cartgraph.loaders.layouts.layout import Layout


def _first(column: str, of: str) -> str:
    """Shopify gives an order's or a product's own fields on its first line only."""
    return f"arg_min(`{column}`, line) OVER (PARTITION BY `{of}`)"


ORDERS = Layout(
    "Shopify orders",
    "events",
    marks=("Name", "Lineitem name", "Lineitem quantity"),
    fields={
        "customer_id": _first("Email", of="Name"),
        "product_id": "coalesce(`Lineitem sku`, `Lineitem name`)",
        "event": "'purchase'",
        "time": _first("Created at", of="Name"),
        "order_id": "`Name`",
        "price": "`Lineitem price`",
        "quantity": "`Lineitem quantity`",
        "name": "`Lineitem name`",
        "brand": "`Vendor`",
        "status": _first("Financial Status", of="Name"),
        "cancelled_at": _first("Cancelled at", of="Name"),
    },
)

_HANDLE = "Handle|URL handle"
_TITLE = _first("Title", of=_HANDLE)

PRODUCTS = Layout(
    "Shopify products",
    "products",
    marks=(_HANDLE, "Title", "Variant Price|Option1 Value"),
    fields={
        "product_id": f"coalesce(`Variant SKU|SKU`, `{_HANDLE}`)",
        "parent_id": f"`{_HANDLE}`",
        "name": "`Title`",
        "variant_name": f"{_TITLE} || ' - ' || concat_ws(' / ', `Option1 Value`, `Option2 Value`, `Option3 Value`)",
        "category": "coalesce(`Type`, nullif(`Product Category`, 'Uncategorized'))",
        "brand": "`Vendor`",
        "tags": "`Tags`",
        "price": "`Variant Price|Price`",
        # A line with no price and no option holds only a further image. Untracked stock never runs out.
        "available": """CASE WHEN coalesce(`Variant Price|Price`, `Option1 Value`) IS NOT NULL THEN
            `Variant Inventory Tracker|Inventory tracker` IS NULL
            OR coalesce(lower(`Variant Inventory Policy|Continue selling when out of stock`) = 'continue', false)
            OR coalesce(truth(`Variant Inventory Qty|Inventory quantity`), true) END""",
        "published": f"""coalesce(truth({_first("Published|Published on online store", of=_HANDLE)}), true)
            AND coalesce(truth({_first("Status", of=_HANDLE)}), true)""",
        "image": "`Image Src|Product image URL`",
        "gift_card": "`Gift Card`",
    },
)
