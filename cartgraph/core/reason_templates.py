"""The reasons that shoppers read: a code for each kind, and the English template that a shop may replace."""

PRODUCT = "{product}"  # in a template, the current name of the product that the reason refers to

DEFAULT_TEMPLATES = {
    "bought_before": "you bought this before",
    "in_cart": "you put this in your cart",
    "viewed_before": "you viewed this",
    "bought_with": "bought with {product}",
    "viewed_with": "viewed with {product}",
    "similar": "similar to {product}",
    "same_brand": "by the same brand as {product}",
    "same_category": "in the same category as {product}",
    "same_tag": "tagged like {product}",
    "same_attribute": "linked to {product}",
    "trending": "trending now",
    "best_seller": "a best seller",
    "bought_by_others": "bought by other customers",
    "viewed_by_others": "has drawn other shoppers",
    "catalogue": "in the catalogue",
    "pinned": "picked by the shop",
    "paired": "goes with {product}",
}
# What an English reason adds about the product that it refers to, by the kind of the shopper's event.
EVENT_CLAUSES = (", which you viewed", ", which you put in your cart", ", which you bought")


def render(template: str, product_name: str) -> str:
    """Fill in a template. Other braces, in the template or in the name, stay as they are."""
    return template.replace(PRODUCT, product_name)
