"""WooCommerce's product export."""

from cartgraph.loaders.layouts.layout import Layout


def _several(column: str) -> str:
    """Commas part a cell's items, and a comma within one is escaped."""
    return rf"""to_json(list_transform(
        regexp_extract_all(`{column}`, '(\\,|[^,])+'), lambda item: replace(item, '\,', ',')))"""


PRODUCTS = Layout(
    "WooCommerce products",
    "products",
    marks=("Type", "Name", "Regular price", "Visibility in catalog|In stock?|Parent"),
    fields={
        "product_id": "coalesce(`SKU`, `ID`)",
        # A parent is named by its SKU, or as id:44.
        "parent_id": "coalesce(parent.product_id, regexp_replace(`Parent`, '^id:', ''))",
        "sku": "`ID`",
        "name": "`Name`",
        "category": _several("Categories"),
        "brand": "split_part(`Brands`, ',', 1)",
        "tags": _several("Tags"),
        "price": "`Regular price`",
        "sale_price": "if(in_force(`Date sale price starts`, `Date sale price ends`), `Sale price`, NULL)",
        "available": "`In stock?`",
        "published": """coalesce(truth(ltrim(`Published`, '''')), true)
            AND lower(`Visibility in catalog`) IS DISTINCT FROM 'hidden'""",
        "url": "`External URL`",
        "image": "split_part(`Images`, ', ', 1)",
    },
    rows="""raw LEFT JOIN (SELECT 'id:' || `ID` AS mention, min(`SKU`) AS product_id FROM raw GROUP BY ALL) parent
        ON parent.mention = `Parent`""",
)
