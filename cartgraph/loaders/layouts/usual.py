"""Each kind of file's fields, and the names that they usually go by."""

import shlex
from collections.abc import Mapping, Sequence

from cartgraph.core.errors import InputError
from cartgraph.loaders.layouts.layout import squash

# A field's own name comes first. Then, after each semicolon, names that count only if no earlier one is there.
_CUSTOMER = (
    "user_id user customer visitor_id visitor client_id uid member_id buyer_id shopper_id account_id reviewer_id \
customer_number customer_no user_pseudo_id anonymous_id email e_mail_address customer_email user_email billing_email; \
ip ip_address"
)
_PRODUCT = "item_id item product sku product_sku item_sku variant_sku stock_code product_code item_code article_id \
article_number item_number item_no product_number asin isbn movie_id artist_id; variant_id handle"
_NAME = "product_name item_name product_title item_title"
_BRAND = "brand_name product_brand item_brand manufacturer; vendor"
_CATEGORY = "categories category_name product_category item_category; category_path category_code product_type; \
category_id department"

FIELDS: dict[str, dict[str, str]] = {
    "events": {
        "customer_id": _CUSTOMER,
        "product_id": _PRODUCT,
        "event": "event_type event_name action behavior behaviour behavior_type interaction interaction_type \
activity; type",
        "time": "timestamp ts datetime event_time event_timestamp created_at occurred_at order_date invoice_date \
purchase_date transaction_date order_time unix_time purchased_at ordered_at; date event_date day",
        "session_id": "session user_session visit_id",
        "order_id": "order order_number order_no invoice invoice_no invoice_number invoice_id transaction_id \
receipt_id receipt_no basket_id; cart_id",
        "price": "unit_price item_price product_price price_each item_cost",
        "quantity": "qty units item_quantity quantity_ordered",
        "name": f"{_NAME}; title description",
        "brand": _BRAND,
        "category": _CATEGORY,
        "sku": "variant_sku",
        "status": "order_status financial_status payment_status",
        "cancelled_at": "canceled_at refunded_at",
    },
    "products": {
        "product_id": "id " + _PRODUCT,
        "parent_id": "parent parent_sku item_group_id",
        "sku": "variant_sku",
        "name": f"{_NAME} title",
        "category": _CATEGORY,
        "brand": _BRAND,
        "tags": "tag keywords labels",
        "price": "unit_price regular_price list_price retail_price",
        "sale_price": "special_price",
        "available": "availability in_stock is_available stock_status; stock inventory stock_quantity quantity qty",
        "published": "status active is_active visible visibility enabled",
        "url": "link product_url permalink",
        "image": "image_url image_link image_src img picture thumbnail",
    },
    "customers": {
        "customer_id": "id " + _CUSTOMER,
        "age": "age_group age_range",
        "gender": "sex",
        "location": "country region state city",
    },
    "triples": {
        "subject": "head source from head_id",
        "predicate": "relation relationship relation_id",
        "object": "tail target to tail_id",
        "subject_type": "head_type",
        "object_type": "tail_type",
    },
    "aliases": {
        "alias": "alias_id old_id from visitor_id anonymous_id user_pseudo_id client_id",
        "id": "canonical canonical_id new_id to; customer_id user_id email e_mail_address customer_email",
        "kind": "type",
    },
    "rules": {
        "action": "rule",
        "target": "product_id sku",
        "kind": "type target_type",
        "with": "partner",
        "weight": "factor",
        "start": "starts start_date from",
        "end": "ends end_date until to",
    },
    # The id lists and pairs that other commands take.
    "table": {"customer_id": f"{_CUSTOMER}; id", "product_id": f"{_PRODUCT}; id"},
}
REQUIRED = {
    "events": ("customer_id", "product_id"),
    "products": ("product_id",),
    "customers": ("customer_id",),
    "triples": ("subject", "predicate", "object"),
    "aliases": ("alias", "id"),
    "rules": ("action", "target"),
}

EVENTS = {
    "view": "views viewed view_item view_product product_view product_viewed item_view detail detail_view page_view pv \
click clicks clicked browse",
    "cart": "carts carted add_to_cart added_to_cart add_cart cart_add add_to_basket add_to_bag basket product_added",
    "purchase": "purchases purchased buy bought order orders ordered transaction sale sold order_completed",
    "refund": "refunded return returned cancel cancelled canceled cancellation order_refunded order_cancelled credit",
    "remove_from_cart": "removed_from_cart remove_cart cart_remove product_removed",
    # Known, and none of those.
    "skip": "begin_checkout checkout \
view_cart view_item_list impression search add_to_wishlist wishlist fav favorite favourite",
}
USUAL_EVENTS = {squash(name): event for event, names in EVENTS.items() for name in [event, *names.split()]}


def names_for(field: str, others: str) -> list[set[str]]:
    return [{squash(name) for name in tier.split()} for tier in [field, *others.split(";")]]


def usual_columns(source: str, fields: Mapping[str, str], columns: Sequence[str]) -> dict[str, str]:
    """The column for each field that has one. Two candidates are a question for the user."""
    found: dict[str, str] = {}
    for field, others in fields.items():
        for names in names_for(field, others):
            candidates = [column for column in columns if squash(column) in names and column not in found.values()]
            if len(candidates) > 1:
                first, second = (column.strip() for column in candidates[:2])
                fix = "rename one" if first == second else f"choose with --map {field}={shlex.quote(first)}"
                raise InputError(f"In {source}, both {first} and {second} could be {field}; {fix}.")
            if candidates:
                found[field] = candidates[0]
                break
    return found
